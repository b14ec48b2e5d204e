from libc.stdint cimport int64_t
from libc.string cimport memcpy, memset

from sptstore.engine.base cimport (
    SPT_COMPRESSED, SPT_DENSE, SPT_ERROR_LAYOUT, SPT_NONORDERED, SPT_NONUNIQUE, SPT_OK, SPT_SINGLETON, SPT_SOA,
    spt_level_type,
)
from sptstore.engine.base.job cimport failure, spti_fail
from sptstore.engine.base.lexer cimport (
    Lexer, lexer_over, spti_accept, spti_expect, spti_expect_count, spti_expected, spti_identifier, spti_peek,
    spti_sigil_name, spti_syntax_error,
)
from sptstore.engine.base.text cimport Quote, clear_text, span_length, span_of, spells, spti_append, spti_quote
from sptstore.engine.model.encoding cimport spti_encoding_read
from sptstore.engine.model.layout cimport spti_check_rank, spti_layout_finish, spti_same_levels


cdef const char* family_name(int family) noexcept nogil:
    if family == DENSE:
        return "dense"
    if family == COO:
        return "coo"
    if family == COO_AOS:
        return "coo_aos"
    if family == COO_UNORDERED:
        return "coo_unordered"
    return "csf"


cdef spt_level_type family_level(Family family, int level, int ndim) noexcept nogil:
    cdef spt_level_type result = SPT_COMPRESSED
    if family == DENSE:
        return SPT_DENSE
    if family == CSF:
        return SPT_COMPRESSED
    if level:
        result = SPT_SINGLETON if family == COO_AOS else SPT_SINGLETON | SPT_SOA
    if family == COO_UNORDERED:
        return result | SPT_NONUNIQUE | SPT_NONORDERED
    return result if level == ndim - 1 else result | SPT_NONUNIQUE


cdef extern void spti_family_layout(Layout* layout, Family family, int ndim) noexcept nogil:
    cdef int level
    memset(layout, 0, sizeof(Layout))
    layout.ndim = layout.levels = ndim
    for level in range(ndim):
        layout.types[level] = family_level(family, level, ndim)
        layout.order[level] = level


cdef void matrix_layout(Layout* layout, spt_level_type outer, bint by_column) noexcept nogil:
    spti_family_layout(layout, CSF, 2)
    layout.types[0] = outer
    layout.order[0], layout.order[1] = by_column, not by_column


cdef spt_status read_block_sizes(Lexer* lexer, Layout* layout) noexcept nogil:
    cdef int64_t sizes[2]
    cdef int dimension
    if spti_peek(lexer) != c':':
        return spti_expected(lexer, "block sizes, as in bsr:2x3")
    if spti_expect(lexer, ":") or spti_expect_count(lexer, &sizes[0]):
        return failure(lexer.job)
    if spti_peek(lexer) != c'x':
        return spti_expected(lexer, "block sizes, as in bsr:2x3")
    lexer.at += 1
    if spti_expect_count(lexer, &sizes[1]):
        return failure(lexer.job)
    matrix_layout(layout, SPT_DENSE, False)
    for dimension in range(2):
        if sizes[dimension] == 0:
            return spti_syntax_error(lexer, "a block size cannot be 0")
        if sizes[dimension] > 1:
            layout.blocks[dimension] = sizes[dimension]
            layout.types[layout.levels], layout.order[layout.levels] = SPT_DENSE, dimension
            layout.levels += 1
    return SPT_OK


cdef spt_status read_order(Lexer* lexer, Family family, Layout* layout) noexcept nogil:
    cdef Layout given
    cdef int64_t dimension = 0
    cdef int ndim = 0
    while ndim == 0 or spti_accept(lexer, ","):
        if spti_expect_count(lexer, &dimension) or spti_check_rank(lexer.job, ndim + 1):
            return failure(lexer.job)
        # The cap fits an int, and is refused as any dimension beyond the rank is.
        given.order[ndim] = min(dimension, 1 << 30)
        ndim += 1
    spti_family_layout(layout, family, ndim)
    memcpy(layout.order, given.order, ndim * sizeof(int))
    return SPT_OK


cdef spt_status read_name(Lexer* lexer, int ndim, Layout* layout) noexcept nogil:
    cdef Span name = spti_identifier(lexer)
    cdef Quote quote
    cdef int family
    if spells(name, "csr") or spells(name, "csc") or spells(name, "dcsr") or spells(name, "dcsc"):
        matrix_layout(layout, SPT_COMPRESSED if name.start[0] == c'd' else SPT_DENSE, name.end[-1] == c'c')
        return SPT_OK
    if spells(name, "bsr"):
        return read_block_sizes(lexer, layout)
    for family in range(<int>CSF + 1):
        if not spells(name, family_name(family)):
            continue
        if family in (COO, CSF) and spti_accept(lexer, ":"):
            return read_order(lexer, <Family>family, layout)
        if ndim == ANY_RANK:
            return spti_fail(lexer.job, SPT_ERROR_LAYOUT, "the layout '%s' needs `ndim`", family_name(family))
        spti_family_layout(layout, <Family>family, ndim)
        return SPT_OK
    name.end = lexer.end
    return spti_fail(
        lexer.job, SPT_ERROR_LAYOUT,
        "unknown layout %q; give dense, csr, csc, dcsr, dcsc, csf, coo, coo_aos, coo_unordered, bsr:2x3, "
        "csf:2,0,1, coo:2,0,1 or an MLIR encoding", spti_quote(&quote, name))


# Passes the `#CSR =` of a line that was copied from a module.
cdef void skip_alias_name(Lexer* lexer) noexcept nogil:
    cdef const char* start = lexer.at
    if spti_peek(lexer) != c'#' or span_length(spti_sigil_name(lexer)) == 1 or not spti_accept(lexer, "="):
        lexer.at = start


cdef extern spt_status spti_layout_parse(Job* job, Span text, int ndim, Layout* layout) noexcept nogil:
    cdef Lexer lexer = lexer_over(job, text, SPT_ERROR_LAYOUT)
    if spti_check_rank(job, ndim):
        return failure(job)
    skip_alias_name(&lexer)
    if spti_peek(&lexer) in (c'#', c'(', c'[', c'{'):
        if spti_encoding_read(&lexer, layout):
            return failure(job)
    elif read_name(&lexer, ndim, layout) or spti_layout_finish(job, layout):
        return failure(job)
    spti_peek(&lexer)
    if lexer.at != lexer.end:
        return spti_expected(&lexer, "the end of the layout")
    if ndim != ANY_RANK and ndim != layout.ndim:
        return spti_fail(job, SPT_ERROR_LAYOUT, "the layout has rank %d, but the tensor has rank %d", layout.ndim, ndim)
    return SPT_OK


cdef bint is_named(const Layout* layout, const Text* name) noexcept nogil:
    cdef Layout named
    cdef Job job
    memset(&job, 0, sizeof(job))
    if spti_layout_parse(&job, span_of(name.data), layout.ndim, &named):
        return False
    return spti_same_levels(layout, &named)


cdef bint try_name(const Layout* layout, Text* name, const char* word) noexcept nogil:
    clear_text(name)
    spti_append(name, "%s", word)
    return is_named(layout, name)


cdef bint try_ordered_name(const Layout* layout, Text* name, const char* word) noexcept nogil:
    cdef int level
    clear_text(name)
    spti_append(name, "%s", word)
    for level in range(layout.levels):
        spti_append(name, "%c%d", c',' if level else c':', layout.order[level])
    return is_named(layout, name)


# Tries each name through the parser, so that names and layouts cannot drift apart.
cdef extern bint spti_layout_name(const Layout* layout, Text* name) noexcept nogil:
    cdef int family
    if (
        try_name(layout, name, "csr") or try_name(layout, name, "csc")
        or try_name(layout, name, "dcsr") or try_name(layout, name, "dcsc")
    ):
        return True
    for family in range(<int>CSF + 1):
        if try_name(layout, name, family_name(family)):
            return True
    if try_ordered_name(layout, name, "coo") or try_ordered_name(layout, name, "csf"):
        return True
    clear_text(name)
    spti_append(name, "bsr:%ldx%ld", max(layout.blocks[0], 1), max(layout.blocks[1], 1))
    return is_named(layout, name)
