from libc.string cimport memset

from formats.front.stash cimport spti_stash_read
from formats.mlir.blob cimport spti_read_resource
from formats.mlir.definitions cimport Definition
from formats.mlir.element cimport STRINGS
from formats.mlir.literal cimport DENSE_LITERAL
from formats.mlir.literal_reader cimport spti_literal_read_body, spti_literal_read_type, spti_require_values
from formats.mlir.literal_type cimport spti_require_supported
from formats.mlir.module.constants cimport Constant, constant_at
from formats.mlir.module.keys cimport spti_name_constant
from formats.mlir.module.outline cimport Outline, outline_lexer, spti_outline_close, spti_outline_read
from formats.mlir.module.scan cimport spti_module_scan
from sptstore.engine.base cimport SPT_ERROR_FORMAT, SPT_OK
from sptstore.engine.base.job cimport failure, spti_explain, spti_require_memory, spti_reserve
from sptstore.engine.base.lexer cimport (
    Landmark, Lexer, back_at, lexer_over, spti_expect_end, spti_file_offset, spti_landmark_at, spti_syntax_error,
)
from sptstore.engine.base.memory cimport Buffer, spti_buffer_new, spti_buffer_release
from sptstore.engine.base.text cimport Quote, Span, span_between, span_length, spells, spti_quote, starts_with


cdef extern spt_status spti_module_open(Job* job, Stream* stream, Module* module) noexcept nogil:
    return spti_outline_read(job, stream, True, &module.outline) or spti_module_scan(job, module)


cdef extern void spti_module_close(Module* module) noexcept nogil:
    spti_outline_close(&module.outline)
    spti_buffer_release(module.aliases.items.buffer)
    spti_buffer_release(module.resources.items.buffer)
    spti_buffer_release(module.constants.buffer)
    memset(module, 0, sizeof(Module))


# Parses a body that the outline lacks. `opening` is the place of its bracket, and `size` counts both brackets.
cdef spt_status read_from_original(
    Job* job, const Outline* outline, Landmark opening, int64_t size, Literal* literal
) noexcept nogil:
    cdef int64_t limit = job.memory_limit, reserved = job.reserved
    if spti_require_memory(job, size, "the constant's text"):
        return failure(job)
    cdef Buffer* text = spti_buffer_new(job, size)
    if text == NULL:
        return failure(job)
    cdef Lexer lexer = lexer_over(job, span_between(text.data, text.data + size), SPT_ERROR_FORMAT)
    opening.offset = 0
    lexer.landmarks = &opening
    lexer.landmark_count = 1
    cdef spt_status status = spti_stash_read(job, &outline.original, opening.file_offset, text.data, size)
    # The file may have changed since it was outlined, and the parser relies on the bracket.
    text.data[size - 1] = c'>'
    # The numbers are in memory beside their text.
    spti_reserve(job, size)
    status = status or spti_literal_read_body(&lexer, NULL, span_between(lexer.start + 1, lexer.end - 1), literal)
    job.memory_limit, job.reserved = limit, reserved
    spti_buffer_release(text)
    return status


cdef spt_status read_body(Lexer* lexer, const Outline* outline, Span inside, Literal* literal) noexcept nogil:
    cdef Landmark opening = spti_landmark_at(lexer, inside.start - 1)
    cdef int64_t length = spti_file_offset(lexer, inside.end) - opening.file_offset - 1
    cdef bint is_blob = literal.kind == DENSE_LITERAL and literal.element.kind != STRINGS and starts_with(inside, '"')
    if is_blob or length == span_length(inside):
        return spti_literal_read_body(lexer, &outline.original, inside, literal)
    return read_from_original(lexer.job, outline, opening, length + 2, literal)


cdef spt_status read_resource(
    Lexer* lexer, const Outline* outline, const Definition* resource, Thoroughness thoroughness, Literal* literal
) noexcept nogil:
    cdef Quote quote
    if literal.element.kind == STRINGS:
        return spti_syntax_error(lexer, "MLIR does not define the bytes of a resource of this element type")
    if spti_require_supported(lexer, literal):
        return failure(lexer.job)
    cdef spt_status status = spti_read_resource(
        back_at(lexer, resource.value), &outline.original, thoroughness == VALUES, literal)
    if status == SPT_ERROR_FORMAT:
        spti_explain(lexer.job, ", in the resource %q", spti_quote(&quote, resource.name))
    return status


cdef spt_status read_constant(
    Job* job, const Module* module, const Constant* constant, Thoroughness thoroughness, Literal* literal, Body* body
) noexcept nogil:
    cdef Lexer lexer = outline_lexer(job, &module.outline, constant.value)
    cdef Quote quote
    if spti_literal_read_type(&lexer, &module.aliases, constant.type, literal, body):
        return failure(job)
    if module.is_bare and constant.resource == NULL and spti_expect_end(&lexer):
        return failure(job)
    if thoroughness == TYPE_ONLY:
        return SPT_OK
    if constant.resource:
        return read_resource(back_at(&lexer, constant.value), &module.outline, constant.resource, thoroughness, literal)
    if constant.resource_name.start and not spells(constant.resource_name, "__elided__"):
        return spti_syntax_error(
            back_at(&lexer, constant.value), "the file lacks the resource %q, so the constant has no data",
            spti_quote(&quote, constant.resource_name))
    if spti_require_values(&lexer, literal, body):
        return failure(job)
    return read_body(&lexer, &module.outline, body.inside, literal) if thoroughness == VALUES else SPT_OK


cdef extern spt_status spti_module_read(
    Job* job, const Module* module, int64_t number, Thoroughness thoroughness, Literal* literal, Body* body
) noexcept nogil:
    cdef spt_status status = read_constant(job, module, constant_at(module, number), thoroughness, literal, body)
    return spti_name_constant(job, module, number) if status == SPT_ERROR_FORMAT else status
