from libc.stdint cimport int64_t

from sptstore.engine.base cimport SPT_ERROR_LAYOUT, SPT_NONORDERED, SPT_NONUNIQUE, SPT_OK, SPT_SOA, is_structured
from sptstore.engine.base.job cimport failure, spti_fail
from sptstore.engine.base.lexer cimport (
    lexer_over, spti_accept, spti_expect, spti_expect_count, spti_expected, spti_identifier, spti_peek,
    spti_syntax_error,
)
from sptstore.engine.base.text cimport span_between, span_length, spells, spti_append, starts_with


cdef enum:
    PROPERTY_BITS = SPT_NONUNIQUE | SPT_NONORDERED | SPT_SOA
    MLIR_SOA = 4
    MLIR_GROUP_SHIFT = 32
    SUFFIX_LENGTH = 3  # as of "-nu"


cdef const char* format_name(spt_level_type level) noexcept nogil:
    if level & SPT_DENSE:
        return "dense"
    if level & SPT_COMPRESSED:
        return "compressed"
    if level & SPT_SINGLETON:
        return "singleton"
    if level & SPT_LOOSE_COMPRESSED:
        return "loose_compressed"
    if level & SPT_STRUCTURED:
        return "structured"
    return "batch"


# The format's bit in MLIR's LevelFormat.
cdef uint64_t mlir_format(spt_level_type level) noexcept nogil:
    if level & SPT_DENSE:
        return 1 << 16
    if level & SPT_BATCH:
        return 1 << 17
    if level & SPT_COMPRESSED:
        return 1 << 18
    if level & SPT_SINGLETON:
        return 1 << 19
    if level & SPT_LOOSE_COMPRESSED:
        return 1 << 20
    return 1 << 21


# The lowest of some formats' bits, or 0.
cdef inline spt_level_type first_format(spt_level_type formats) noexcept nogil:
    return formats & -formats


cdef const char* defect(uint64_t value) noexcept nogil:
    cdef uint64_t format = value & FORMAT_BITS, meaningful = <uint64_t>FORMAT_BITS | PROPERTY_BITS
    if is_structured(value):
        meaningful |= <uint64_t>LARGEST_GROUP << GROUP_KEPT_SHIFT | <uint64_t>LARGEST_GROUP << GROUP_SIZE_SHIFT
    if format == 0 or format & (format - 1):
        return "it needs exactly one format"
    if value & ~meaningful:
        return "it has bits that mean nothing"
    if pads(value) and value & PROPERTY_BITS:
        return "dense, batch and structured levels take no properties"
    if value & SPT_SOA and format != SPT_SINGLETON:
        return "only a singleton level can be soa"
    if is_structured(value) and not 1 <= group_kept(value) <= group_size(value):
        return "structured[n, m] needs 1 <= n <= m <= 255"
    return NULL


cdef extern spt_status spti_level_type_check(Job* job, uint64_t value) noexcept nogil:
    if defect(value):
        return spti_fail(job, SPT_ERROR_LAYOUT, "%lu is not a level type: %s", value, defect(value))
    return SPT_OK


cdef extern spt_level_type spti_level_format_named(Span name) noexcept nogil:
    cdef spt_level_type formats = FORMAT_BITS
    while formats and not spells(name, format_name(first_format(formats))):
        formats -= first_format(formats)
    return first_format(formats)


cdef bint accept_suffix(Lexer* lexer, const char* letters) noexcept nogil:
    if lexer.at == lexer.end or lexer.at[0] not in (c'-', c'_'):
        return False
    if not starts_with(span_between(lexer.at + 1, lexer.end), letters):
        return False
    lexer.at += SUFFIX_LENGTH
    return True


# MLIR 16 wrote "compressed-hi-nu-no", and MLIR 17 the same with underscores.
cdef void read_suffixes(Lexer* lexer, spt_level_type* level) noexcept nogil:
    if level[0] == SPT_COMPRESSED and accept_suffix(lexer, "hi"):
        level[0] = SPT_LOOSE_COMPRESSED
    if accept_suffix(lexer, "nu"):
        level[0] |= SPT_NONUNIQUE
    if accept_suffix(lexer, "no"):
        level[0] |= SPT_NONORDERED


cdef spt_status read_group(Lexer* lexer, spt_level_type* level) noexcept nogil:
    cdef int64_t kept = 0, size = 0
    if (
        spti_expect(lexer, "[") or spti_expect_count(lexer, &kept) or spti_expect(lexer, ",")
        or spti_expect_count(lexer, &size) or spti_expect(lexer, "]")
    ):
        return failure(lexer.job)
    if kept <= size <= LARGEST_GROUP:
        level[0] |= kept << GROUP_KEPT_SHIFT | size << GROUP_SIZE_SHIFT
    return SPT_OK


cdef spt_status read_properties(Lexer* lexer, spt_level_type* level) noexcept nogil:
    if not spti_accept(lexer, "(") or spti_accept(lexer, ")"):
        return SPT_OK
    while True:
        if spti_accept(lexer, "nonunique"):
            level[0] |= SPT_NONUNIQUE
        elif spti_accept(lexer, "nonordered"):
            level[0] |= SPT_NONORDERED
        elif spti_accept(lexer, "soa"):
            level[0] |= SPT_SOA
        else:
            return spti_expected(lexer, "a level property (nonunique, nonordered or soa)")
        if not spti_accept(lexer, ","):
            return spti_expect(lexer, ")")


cdef extern spt_status spti_level_type_read(Lexer* lexer, spt_level_type* level) noexcept nogil:
    cdef Span word = spti_identifier(lexer)
    cdef Span name = word
    while span_length(name) > SUFFIX_LENGTH and name.end[-SUFFIX_LENGTH] == c'_':
        name.end -= SUFFIX_LENGTH
    level[0] = spti_level_format_named(name)
    lexer.at = name.end
    read_suffixes(lexer, level)
    if level[0] & FORMAT_BITS == 0 or lexer.at < word.end:
        lexer.at = word.start
        return spti_expected(
            lexer, "a level format (dense, compressed, singleton, loose_compressed, structured or batch)")
    if (is_structured(level[0]) and read_group(lexer, level)) or read_properties(lexer, level):
        return failure(lexer.job)
    if defect(level[0]):
        lexer.at = word.start
        return spti_syntax_error(lexer, "invalid level type: %s", defect(level[0]))
    return SPT_OK


cdef extern spt_status spti_level_type_parse(Job* job, Span text, spt_level_type* level) noexcept nogil:
    cdef Lexer lexer = lexer_over(job, text, SPT_ERROR_LAYOUT)
    if spti_level_type_read(&lexer, level):
        return failure(job)
    spti_peek(&lexer)
    return SPT_OK if lexer.at == lexer.end else spti_expected(&lexer, "the end of the level type")


cdef extern void spti_level_type_print(Text* text, spt_level_type level) noexcept nogil:
    spti_append(text, "%s", format_name(level))
    if is_structured(level):
        spti_append(text, "[%d, %d]", group_kept(level), group_size(level))
    if level & PROPERTY_BITS:
        spti_append(text, "(")
        if level & SPT_NONUNIQUE:
            spti_append(text, "nonunique, ")
        if level & SPT_NONORDERED:
            spti_append(text, "nonordered, ")
        if level & SPT_SOA:
            spti_append(text, "soa, ")
        text.length -= 2
        spti_append(text, ")")


cdef extern uint64_t spti_level_type_to_mlir(spt_level_type level) noexcept nogil:
    return (
        mlir_format(level) | level & (SPT_NONUNIQUE | SPT_NONORDERED) | (MLIR_SOA if level & SPT_SOA else 0)
        | <uint64_t>(level >> GROUP_KEPT_SHIFT) << MLIR_GROUP_SHIFT
    )


cdef extern spt_status spti_level_type_from_mlir(Job* job, uint64_t value, spt_level_type* level) noexcept nogil:
    cdef spt_level_type formats = FORMAT_BITS
    while formats and not value & mlir_format(first_format(formats)):
        formats -= first_format(formats)
    level[0] = (
        first_format(formats) | value & (SPT_NONUNIQUE | SPT_NONORDERED) | (SPT_SOA if value & MLIR_SOA else 0)
        | value >> MLIR_GROUP_SHIFT << GROUP_KEPT_SHIFT
    )
    if defect(level[0]) or spti_level_type_to_mlir(level[0]) != value:
        return spti_fail(job, SPT_ERROR_LAYOUT, "0x%lx is not a level type of MLIR 22", value)
    return SPT_OK
