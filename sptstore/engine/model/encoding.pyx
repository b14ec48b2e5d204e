from libc.stdint cimport int64_t
from libc.string cimport memcmp, memset

from sptstore.engine.base cimport MAX_LEVELS, SPT_MAX_RANK, SPT_OK, spt_level_type
from sptstore.engine.base.job cimport failure
from sptstore.engine.base.lexer cimport (
    spti_accept, spti_expect, spti_expect_count, spti_expected, spti_identifier, spti_peek, spti_syntax_error,
    spti_take_item,
)
from sptstore.engine.base.text cimport Quote, span_length, spells, spti_append, spti_quote
from sptstore.engine.model.layout cimport (
    BLOCK_NUMBER, IN_BLOCK, INDEX_WIDTH, WHOLE, Part, spti_check_rank, spti_layout_finish,
)
from sptstore.engine.model.level_type cimport spti_level_type_print, spti_level_type_read


cdef struct Names:
    int count
    Span of_dimension[SPT_MAX_RANK]


cdef int dimension_named(const Names* names, Span name) noexcept nogil:
    cdef int dimension
    for dimension in range(names.count):
        if span_length(name) == span_length(names.of_dimension[dimension]):
            if memcmp(name.start, names.of_dimension[dimension].start, span_length(name)) == 0:
                return dimension
    return -1


cdef spt_status unsupported(Lexer* lexer, const char* feature) noexcept nogil:
    return spti_syntax_error(lexer, "%s are not supported in a layout", feature)


cdef spt_status read_dimensions(Lexer* lexer, Names* names) noexcept nogil:
    cdef Span name
    names.count = 0
    if spti_peek(lexer) == c'[':
        return unsupported(lexer, "symbols")
    if spti_peek(lexer) == c'{':
        return unsupported(lexer, "level variables")
    if spti_expect(lexer, "("):
        return failure(lexer.job)
    while True:
        name = spti_identifier(lexer)
        if span_length(name) == 0 or dimension_named(names, name) >= 0:
            lexer.at = name.start
            return spti_expected(lexer, "a new dimension name")
        if spti_check_rank(lexer.job, names.count + 1):
            return failure(lexer.job)
        names.of_dimension[names.count] = name
        names.count += 1
        if spti_peek(lexer) == c':':
            return unsupported(lexer, "slices")
        if not spti_accept(lexer, ","):
            return spti_expect(lexer, ")")


cdef spt_status read_block(Lexer* lexer, Layout* layout, int dimension, Part part) noexcept nogil:
    cdef int64_t size = 0
    if part != WHOLE and spti_expect_count(lexer, &size):
        return failure(lexer.job)
    if part != WHOLE and size < 2:
        return spti_syntax_error(lexer, "a block size must be above 1")
    if layout.blocks[dimension] != (size if part == IN_BLOCK else 0):
        return spti_syntax_error(
            lexer, "a blocked dimension needs `d floordiv c` and later `d mod c`, with the same c")
    layout.blocks[dimension] = size
    return SPT_OK


cdef spt_status read_expression(Lexer* lexer, const Names* names, Layout* layout, int level) noexcept nogil:
    cdef bint bracketed = spti_accept(lexer, "(")
    cdef Span name = spti_identifier(lexer)
    cdef Part part = WHOLE
    layout.order[level] = dimension_named(names, name)
    if layout.order[level] < 0:
        lexer.at = name.start
        return spti_expected(lexer, "one of the map's dimensions")
    if spti_accept(lexer, "floordiv"):
        part = BLOCK_NUMBER
    elif spti_accept(lexer, "mod"):
        part = IN_BLOCK
    if read_block(lexer, layout, layout.order[level], part):
        return failure(lexer.job)
    return spti_expect(lexer, ")") if bracketed else SPT_OK


# The older syntax gives the level types apart from the map.
cdef spt_status read_map(Lexer* lexer, Layout* layout, bint with_types) noexcept nogil:
    cdef Names names
    if read_dimensions(lexer, &names) or spti_expect(lexer, "->") or spti_expect(lexer, "("):
        return failure(lexer.job)
    memset(layout.blocks, 0, sizeof(layout.blocks))
    memset(layout.order, 0, sizeof(layout.order))
    if with_types:
        memset(layout.types, 0, sizeof(layout.types))
    layout.ndim, layout.levels = names.count, 0
    while True:
        if layout.levels == MAX_LEVELS:
            return spti_syntax_error(lexer, "more levels than the dimensions allow")
        if read_expression(lexer, &names, layout, layout.levels):
            return failure(lexer.job)
        if with_types and (spti_expect(lexer, ":") or spti_level_type_read(lexer, &layout.types[layout.levels])):
            return failure(lexer.job)
        layout.levels += 1
        if not spti_accept(lexer, ","):
            return spti_expect(lexer, ")")


cdef spt_status read_type_list(Lexer* lexer, Layout* layout, int* count) noexcept nogil:
    cdef spt_level_type level = 0
    count[0] = 0
    memset(layout.types, 0, sizeof(layout.types))
    if spti_expect(lexer, "["):
        return failure(lexer.job)
    while True:
        if spti_expect(lexer, '"') or spti_level_type_read(lexer, &level) or spti_expect(lexer, '"'):
            return failure(lexer.job)
        if count[0] == MAX_LEVELS:
            return spti_check_rank(lexer.job, count[0] + 1)
        layout.types[count[0]] = level
        count[0] += 1
        if not spti_accept(lexer, ","):
            return spti_expect(lexer, "]")


cdef spt_status read_width(Lexer* lexer, int* width) noexcept nogil:
    cdef int64_t bits = 0
    if spti_expect_count(lexer, &bits):
        return failure(lexer.job)
    if bits not in (0, 8, 16, 32, 64):
        return spti_syntax_error(lexer, "a width is 0, 8, 16, 32 or 64 bits, not %ld", bits)
    width[0] = bits if bits else INDEX_WIDTH
    return SPT_OK


cdef spt_status read_member(Lexer* lexer, Layout* layout, int* typed_levels, StatedValues* values) noexcept nogil:
    cdef Span key = spti_identifier(lexer)
    cdef Quote quote
    if span_length(key) == 0:
        return spti_expected(lexer, "a key or '}'")
    if spti_expect(lexer, "="):
        return failure(lexer.job)
    if spells(key, "map"):
        if read_map(lexer, layout, True):
            return failure(lexer.job)
        typed_levels[0] = layout.levels
        return SPT_OK
    if spells(key, "dimLevelType") or spells(key, "lvlTypes"):
        return read_type_list(lexer, layout, typed_levels)
    if spells(key, "dimOrdering") or spells(key, "dimToLvl"):
        if spti_expect(lexer, "affine_map") or spti_expect(lexer, "<") or read_map(lexer, layout, False):
            return failure(lexer.job)
        return spti_expect(lexer, ">")
    if spells(key, "posWidth") or spells(key, "pointerBitWidth"):
        return read_width(lexer, &layout.pos_width)
    if spells(key, "crdWidth") or spells(key, "indexBitWidth"):
        return read_width(lexer, &layout.crd_width)
    if values and spells(key, "explicitVal"):
        return spti_take_item(lexer, False, &values.explicit_value)
    if values and spells(key, "implicitVal"):
        return spti_take_item(lexer, False, &values.implicit_value)
    lexer.at = key.start
    if spells(key, "explicitVal") or spells(key, "implicitVal"):
        return unsupported(lexer, "explicitVal and implicitVal")
    return spti_syntax_error(lexer, "the encoding key %q is not supported", spti_quote(&quote, key))


cdef spt_status read_attribute(Lexer* lexer, Layout* layout, StatedValues* values) noexcept nogil:
    cdef int level, typed_levels = 0
    if spti_expect(lexer, "#sparse_tensor.encoding") or spti_expect(lexer, "<") or spti_expect(lexer, "{"):
        return failure(lexer.job)
    while spti_peek(lexer) != c'}':
        if read_member(lexer, layout, &typed_levels, values):
            return failure(lexer.job)
        if not spti_accept(lexer, ","):
            break
    if spti_expect(lexer, "}") or spti_expect(lexer, ">"):
        return failure(lexer.job)
    if typed_levels == 0:
        return spti_syntax_error(lexer, "the encoding has no levels")
    if layout.levels == 0:
        layout.ndim = layout.levels = typed_levels
        for level in range(typed_levels):
            layout.order[level] = level
    if layout.levels != typed_levels:
        return spti_syntax_error(lexer, "%d level types for a map with %d levels", typed_levels, layout.levels)
    return spti_check_rank(lexer.job, layout.ndim)


cdef extern spt_status spti_encoding_read(Lexer* lexer, Layout* layout) noexcept nogil:
    return spti_encoding_read_in_type(lexer, layout, NULL)


cdef extern spt_status spti_encoding_read_in_type(Lexer* lexer, Layout* layout, StatedValues* values) noexcept nogil:
    memset(layout, 0, sizeof(Layout))
    layout.pos_width = layout.crd_width = INDEX_WIDTH
    if read_attribute(lexer, layout, values) if spti_peek(lexer) == c'#' else read_map(lexer, layout, True):
        return failure(lexer.job)
    return spti_layout_finish(lexer.job, layout)


cdef extern void spti_encoding_print(Text* text, const Layout* layout) noexcept nogil:
    cdef int dimension, level
    spti_append(text, "#sparse_tensor.encoding<{ map = (")
    for dimension in range(layout.ndim):
        if dimension:
            spti_append(text, ", ")
        spti_append(text, "d%d", dimension)
    spti_append(text, ") -> (")
    for level in range(layout.levels):
        dimension = layout.order[level]
        if level:
            spti_append(text, ", ")
        spti_append(text, "d%d", dimension)
        if layout.parts[level] == BLOCK_NUMBER:
            spti_append(text, " floordiv %ld", layout.blocks[dimension])
        elif layout.parts[level] == IN_BLOCK:
            spti_append(text, " mod %ld", layout.blocks[dimension])
        spti_append(text, " : ")
        spti_level_type_print(text, layout.types[level])
    spti_append(text, ")")
    if layout.pos_width > INDEX_WIDTH:
        spti_append(text, ", posWidth = %d", layout.pos_width)
    if layout.crd_width > INDEX_WIDTH:
        spti_append(text, ", crdWidth = %d", layout.crd_width)
    spti_append(text, " }>")
