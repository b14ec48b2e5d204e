# The input is a literal or a module, then three bytes that choose options.

from libc.stdint cimport int64_t, uint8_t
from libc.stdlib cimport free, malloc
from libc.string cimport memcmp, memcpy, memset

from formats.mlir.definitions cimport definition_count
from formats.mlir.element cimport STRINGS
from formats.mlir.literal cimport Literal, spti_literal_release
from formats.mlir.literal_printer cimport spti_literal_print
from formats.mlir.literal_reader cimport spti_literal_parse
from formats.mlir.module cimport Module, spti_module_close, spti_module_read, spti_module_scan
from sptstore.engine.base cimport SPT_OK, spt_options, spt_status, spt_tensor
from sptstore.engine.base.job cimport Job
from sptstore.engine.base.memory cimport spti_buffer_release
from sptstore.engine.base.stream cimport Bytes, contents
from sptstore.engine.base.text cimport Span, span_between, span_length
from tools.fuzz.checks cimport (
    chosen_dtype, expect, expect_converts, expect_survives, read_both_ways, refused, small_options, span_of_input,
    spt_tensor_release, take_choice,
)


cdef Job small_job() noexcept nogil:
    cdef Job job
    memset(&job, 0, sizeof(job))
    job.threads, job.memory_limit = 1, small_options().memory_limit
    return job


# What is printed parses, and prints the same again.
cdef void expect_prints(const Literal* literal) noexcept nogil:
    cdef Job job = small_job()
    cdef Bytes text = Bytes(buffer=NULL, length=0), again = text
    cdef Literal copy
    memset(&copy, 0, sizeof(copy))
    if not refused(spti_literal_print(&job, literal, &text, NULL), &job.error):
        job.memory_limit *= 256
        expect(spti_literal_parse(&job, contents(&text), &copy) == SPT_OK, "a printed literal parses", &job.error)
        expect(spti_literal_print(&job, &copy, &again, NULL) == SPT_OK, "it prints again", &job.error)
        expect(
            text.length == again.length and memcmp(text.buffer.data, again.buffer.data, text.length) == 0,
            "printing is stable", NULL)
    spti_literal_release(&copy)
    spti_buffer_release(text.buffer)
    spti_buffer_release(again.buffer)


# Text that is kept as written may use the module's aliases. The library only ever loads such a constant.
cdef bint stands_alone(const Literal* literal, const Module* module) noexcept nogil:
    cdef bint keeps_text = literal.element.kind == STRINGS or (literal.attributes.length and not literal.has_layout)
    return not keeps_text or definition_count(&module.aliases) == 0


cdef void check_constants(Span text) noexcept nogil:
    cdef Job job = small_job()
    cdef Module module
    cdef Literal literal
    cdef int64_t number
    cdef spt_status status
    memset(&module, 0, sizeof(module))
    if not refused(spti_module_scan(&job, text, &module), &job.error):
        for number in range(definition_count(&module.constants)):
            job = small_job()
            memset(&literal, 0, sizeof(literal))
            status = spti_module_read(&job, &module, number, True, &literal)
            if not refused(status, &job.error) and stands_alone(&literal, &module):
                expect_prints(&literal)
            spti_literal_release(&literal)
    spti_module_close(&module)


cdef public int LLVMFuzzerTestOneInput(const uint8_t* data, size_t size) noexcept nogil:
    cdef Span text = span_of_input(data, size)
    cdef spt_options options = small_options()
    cdef int how = take_choice(&text), layout = take_choice(&text)
    options.format, options.dtype = "mlir", chosen_dtype(take_choice(&text))
    # A copy with nothing after it, so that a sanitizer sees any read past the end.
    cdef char* exact = <char*>malloc(span_length(text))
    if span_length(text):
        memcpy(exact, text.start, span_length(text))
    check_constants(span_between(exact, exact + span_length(text)))
    free(exact)
    cdef spt_tensor* tensor = read_both_ways(text, &options, how & 1)
    if tensor:
        expect_survives(tensor, "mlir", NULL)
        expect_converts(tensor, layout)
    spt_tensor_release(tensor)
    return 0
