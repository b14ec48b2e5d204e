from libc.stdint cimport int64_t
from libc.string cimport memset

from formats.mlir.definitions cimport definition_at, definition_count
from formats.mlir.literal cimport SPARSE_LITERAL, Literal, LiteralKind, spti_literal_release
from formats.mlir.literal_printer cimport spti_literal_print
from formats.mlir.literal_reader cimport spti_literal_read
from formats.mlir.literal_tensor cimport spti_literal_from_tensor, spti_usual_kind
from formats.mlir.module cimport spti_module_scan
from formats.rows.foreign cimport spti_foreign_kind
from formats.rows.lines cimport CHUNK_SIZE, take_line
from sptstore.engine.base cimport SPT_ERROR_ARGUMENT, SPT_ERROR_FORMAT, SPT_OK
from sptstore.engine.base.job cimport failure, spti_admit, spti_fail, spti_fail_at, spti_poll
from sptstore.engine.base.lexer cimport Lexer, accept_mark, lexer_over, spti_expect_end, spti_peek, spti_sigil_name
from sptstore.engine.base.memory cimport spti_buffer_release
from sptstore.engine.base.stream cimport contents, spti_bytes_append, spti_bytes_reserve, spti_read, spti_write
from sptstore.engine.base.text cimport (
    Quote, is_digit, is_letter, span_between, span_length, span_of, spti_quote, starts_with,
)


cdef extern spt_status spti_mlir_open(Job* job, Stream* stream, Module* module) noexcept nogil:
    cdef Bytes* text = &module.storage
    cdef int64_t count = CHUNK_SIZE
    cdef const char* kind
    job.done, job.total = 0, stream.size
    while count == CHUNK_SIZE:
        if (
            spti_admit(job, max(stream.size, text.length), "the MLIR text")
            or spti_bytes_reserve(job, text, max(stream.size - text.length, 0) + CHUNK_SIZE)
            or spti_read(job, stream, text.buffer.data + text.length, CHUNK_SIZE, &count) or spti_poll(job, False)
        ):
            return failure(job)
        text.length += count
        if text.length == count:
            kind = spti_foreign_kind(contents(text))
            if kind:
                return spti_fail_at(job, 1, "this is not MLIR text but %s", kind)
    return spti_module_scan(job, contents(text), module)


cdef extern spt_status spti_mlir_comment(Job* job, const Module* module, Bytes* comment) noexcept nogil:
    cdef Span text = module.text
    cdef Span line
    while starts_with(text, "//"):
        line = take_line(&text)
        line.start += 2 + starts_with(line, "// ")
        if spti_bytes_append(job, comment, line) or spti_bytes_append(job, comment, span_of("\n")):
            return failure(job)
    return SPT_OK


cdef extern bint spti_mlir_is_one_constant(const Module* module) noexcept nogil:
    cdef Job job  # whose failure is only an answer
    cdef Literal literal
    memset(&job, 0, sizeof(job))
    memset(&literal, 0, sizeof(literal))
    cdef Lexer lexer = lexer_over(&job, module.text, SPT_ERROR_FORMAT)
    if spti_peek(&lexer) == c'#':
        spti_sigil_name(&lexer)
        accept_mark(&lexer, c'=')
        spti_peek(&lexer)
    if definition_count(&module.constants) != 1 or definition_at(&module.constants, 0).value != lexer.at:
        return False
    cdef spt_status status = (
        spti_literal_read(&lexer, &module.aliases, NULL, False, &literal) or spti_expect_end(&lexer))
    spti_literal_release(&literal)
    return status == SPT_OK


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


cdef extern spt_status spti_write_mlir(
    Job* job, const Tensor* tensor, const WriteOptions* options, Span key, Stream* stream
) noexcept nogil:
    cdef LiteralKind kind = spti_usual_kind(tensor)
    cdef Literal literal
    cdef Bytes text
    if options.field or options.symmetry or options.dialect:
        return spti_fail(job, SPT_ERROR_ARGUMENT, "`field`, `symmetry` and `dialect` are not for MLIR files")
    if key.start == NULL:
        key = span_of("tensor")
    memset(&literal, 0, sizeof(literal))
    memset(&text, 0, sizeof(text))
    cdef spt_status status = (
        check_key(job, key)
        or spti_literal_from_tensor(job, tensor, kind, span_between(NULL, NULL), kind == SPARSE_LITERAL, &literal)
        or add_comment(job, &text, options.comment if options.comment.start else options.source_comment)
        or spti_bytes_append(job, &text, span_of("#")) or spti_bytes_append(job, &text, key)
        or spti_bytes_append(job, &text, span_of(" = ")) or spti_literal_print(job, &literal, &text, stream)
        or spti_bytes_append(job, &text, span_of("\n")) or spti_write(job, stream, contents(&text))
    )
    spti_literal_release(&literal)
    spti_buffer_release(text.buffer)
    return status
