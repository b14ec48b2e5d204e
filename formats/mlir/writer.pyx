from libc.stdint cimport int64_t
from libc.string cimport memset

from formats.front.options cimport Options, comment_to_write
from formats.mlir.element cimport STRINGS, value_dtype
from formats.mlir.literal cimport SPARSE_LITERAL, spti_literal_release, spti_literal_share
from formats.mlir.literal_printer cimport spti_literal_print
from formats.mlir.literal_tensor cimport spti_literal_from_tensor, spti_literal_to_tensor, spti_usual_kind
from formats.mlir.literal_type cimport spti_literal_set_element
from formats.text.rows.lines cimport take_line
from sptstore.engine.base cimport SPT_ERROR_ARGUMENT, SPT_NO_DTYPE, SPT_OK, spt_dtype
from sptstore.engine.base.job cimport failure, spti_fail
from sptstore.engine.base.memory cimport spti_buffer_release
from sptstore.engine.base.stream cimport Bytes, contents, spti_bytes_append, spti_write
from sptstore.engine.base.text cimport (
    Quote, is_digit, is_letter, is_same_text, span_between, span_length, span_of, spti_quote,
)
from sptstore.engine.model.tensor cimport Tensor, spti_tensor_release
from sptstore.engine.pack.duplicates cimport FIRST


cdef spt_status check_key(Job* job, Span key) noexcept nogil:
    cdef bint is_name = span_length(key) > 0 and not is_digit(key.start[0])
    cdef Quote quote
    cdef int64_t i
    for i in range(span_length(key)):
        is_name &= is_letter(key.start[i]) or is_digit(key.start[i]) or key.start[i] == c'_'
    if is_name:
        return SPT_OK
    return spti_fail(
        job, SPT_ERROR_ARGUMENT, "a `key` in MLIR is letters, digits and underscores, with no digit first, not %q",
        spti_quote(&quote, key))


cdef spt_status add_comment(Job* job, Bytes* text, Span comment) noexcept nogil:
    cdef Span line
    while span_length(comment):
        line = take_line(&comment)
        if (
            spti_bytes_append(job, text, span_of("// ") if span_length(line) else span_of("//"))
            or spti_bytes_append(job, text, line) or spti_bytes_append(job, text, span_of("\n"))
        ):
            return failure(job)
    return SPT_OK


# Reads the name of an element type. False if it is none, or one whose values are not numbers.
cdef bint names_numbers(Span name, spt_dtype* dtype) noexcept nogil:
    cdef Job job  # whose failure is only an answer
    cdef Literal literal
    memset(&job, 0, sizeof(job))
    memset(&literal, 0, sizeof(literal))
    cdef bint is_known = spti_literal_set_element(&job, &literal, name) == SPT_OK and literal.element.kind != STRINGS
    dtype[0] = value_dtype(&literal.element)
    spti_literal_release(&literal)
    return is_known


cdef extern spt_status spti_check_element_type(Job* job, Span name) noexcept nogil:
    cdef spt_dtype dtype
    cdef Quote quote
    if name.start == NULL or names_numbers(name, &dtype):
        return SPT_OK
    return spti_fail(
        job, SPT_ERROR_ARGUMENT, "`element_type` is one of MLIR's types of numbers, such as i4, bf16 or tf32, not %q",
        spti_quote(&quote, name))


cdef extern spt_status spti_literal_to_write(
    const Writing* writing, LiteralKind kind, Span element_type, bint with_encoding, bint may_splat, Literal* made
) noexcept nogil:
    cdef const Literal* given = writing.literal
    cdef bint may_round = writing.options.element_type.start != NULL
    cdef Tensor* tensor = NULL
    if given == NULL:
        return spti_literal_from_tensor(
            writing.job, writing.tensor.whole, kind, element_type, with_encoding, may_round, made)
    if (
        given.kind == kind and is_same_text(contents(&given.element_name), element_type)
        and (may_splat or given.values.length == given.count)
    ):
        spti_literal_share(given, made)
        if made.has_layout and not with_encoding:
            made.has_layout, made.attributes.length = False, 0
        return SPT_OK
    made.container, made.scalable = given.container, given.scalable
    cdef spt_status status = (
        spti_literal_to_tensor(writing.job, given, SPT_NO_DTYPE, NULL, FIRST, &tensor)
        or spti_literal_from_tensor(
            writing.job, tensor, kind, element_type, with_encoding and given.has_layout, may_round, made)
    )
    spti_tensor_release(tensor)
    return status


# It starts at NULL where the value type is to decide.
cdef Span element_type_to_write(const Writing* writing) noexcept nogil:
    cdef const Options* options = writing.options
    cdef spt_dtype dtype = SPT_NO_DTYPE
    if options.element_type.start:
        return options.element_type
    if writing.literal:
        return contents(&writing.literal.element_name)
    if options.source_element_type.start and names_numbers(options.source_element_type, &dtype):
        if dtype == writing.tensor.whole.dtype:
            return options.source_element_type
    return span_between(NULL, NULL)


cdef extern spt_status spti_write_mlir(Writing* writing) noexcept nogil:
    cdef Job* job = writing.job
    cdef const Options* options = writing.options
    cdef LiteralKind kind = writing.literal.kind if writing.literal else spti_usual_kind(writing.tensor.whole)
    cdef bint with_encoding = not options.given.omit_encoding and (writing.literal != NULL or kind == SPARSE_LITERAL)
    cdef Span key = options.key if options.key.start else span_of("tensor")
    cdef Literal literal
    cdef Bytes text
    memset(&literal, 0, sizeof(literal))
    memset(&text, 0, sizeof(text))
    cdef spt_status status = (
        check_key(job, key)
        or spti_literal_to_write(writing, kind, element_type_to_write(writing), with_encoding, True, &literal)
        or add_comment(job, &text, comment_to_write(options))
        or spti_bytes_append(job, &text, span_of("#")) or spti_bytes_append(job, &text, key)
        or spti_bytes_append(job, &text, span_of(" = ")) or spti_literal_print(job, &literal, &text, writing.stream)
        or spti_bytes_append(job, &text, span_of("\n")) or spti_write(job, writing.stream, contents(&text))
    )
    spti_literal_release(&literal)
    spti_buffer_release(text.buffer)
    return status
