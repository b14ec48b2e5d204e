# The input is a layout's name or encoding, then two bytes that choose a rank and some entries.

from libc.stdint cimport int64_t, uint8_t
from libc.string cimport memcmp, memset

from sptstore.engine.base cimport (
    SPT_FLOAT64, SPT_INT64, SPT_MAX_RANK, SPT_OK, saturated_product, spt_array, spt_error, spt_options, spt_tensor,
)
from sptstore.engine.base.job cimport Job
from sptstore.engine.base.text cimport Span, Text, clear_text, span_of
from sptstore.engine.model.encoding cimport spti_encoding_print
from sptstore.engine.model.layout cimport Layout, spti_same_levels
from sptstore.engine.model.layout_names cimport ANY_RANK, spti_layout_name, spti_layout_parse
from tools.fuzz.checks cimport (
    expect, expect_converts, expect_survives, refused, small_options, span_of_input, spt_from_coo, spt_tensor_release,
    take_choice,
)


cdef enum:
    ENTRIES = 5


cdef void expect_reads_back(Job* job, const Text* text, const Layout* layout, Layout* copy) noexcept nogil:
    expect(spti_layout_parse(job, span_of(text.data), layout.ndim, copy) == SPT_OK, "printed text parses", &job.error)
    expect(spti_same_levels(layout, copy), "printed text means the same", NULL)


cdef void expect_holds_entries(const Layout* layout, const char* encoding, int seed) noexcept nogil:
    cdef int64_t shape[SPT_MAX_RANK]
    cdef int64_t coordinates[SPT_MAX_RANK][ENTRIES]
    cdef spt_array columns[SPT_MAX_RANK]
    cdef double values[ENTRIES]
    cdef spt_options options = small_options()
    cdef spt_tensor* tensor = NULL
    cdef spt_error error
    cdef int dimension, i
    for i in range(ENTRIES):
        values[i] = i + 1
    for dimension in range(layout.ndim):
        shape[dimension] = saturated_product(max(layout.blocks[dimension], 1), 1 + (seed + dimension) % 4)
        columns[dimension] = spt_array(data=&coordinates[dimension][0], length=ENTRIES, stride=1, dtype=SPT_INT64)
        for i in range(ENTRIES):
            coordinates[dimension][i] = (seed * (i + 1) + i * i * (dimension + 1)) % shape[dimension]
    cdef spt_array stored = spt_array(data=&values[0], length=ENTRIES, stride=1, dtype=SPT_FLOAT64)
    if not refused(spt_from_coo(layout.ndim, shape, columns, stored, encoding, &options, &tensor, &error), &error):
        expect_survives(tensor, "tns", NULL)
        expect_converts(tensor, seed)
    spt_tensor_release(tensor)


cdef public int LLVMFuzzerTestOneInput(const uint8_t* data, size_t size) noexcept nogil:
    cdef Span text = span_of_input(data, size)
    cdef int rank = take_choice(&text), seed = take_choice(&text)
    cdef Layout layout, copy
    cdef Text printed, again
    cdef Job job
    memset(&job, 0, sizeof(job))
    if refused(spti_layout_parse(&job, text, rank - 1 if rank else ANY_RANK, &layout), &job.error):
        return 0
    if spti_layout_name(&layout, &printed):
        expect_reads_back(&job, &printed, &layout, &copy)
    if layout.levels:
        clear_text(&printed)
        clear_text(&again)
        spti_encoding_print(&printed, &layout)
        expect_reads_back(&job, &printed, &layout, &copy)
        spti_encoding_print(&again, &copy)
        expect(memcmp(printed.data, again.data, printed.length + 1) == 0, "printing is stable", NULL)
    expect_holds_entries(&layout, printed.data, seed)
    return 0
