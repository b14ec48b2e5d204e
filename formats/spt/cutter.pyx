from formats cimport wants_vector_path
from formats.spt cimport BLOCK_ROWS
from formats.spt.header cimport row_size
from formats.spt.stretch cimport (
    spti_encode_stretch, spti_reserve_stretch, spti_stretch_over, spti_sum_stretch, start_stretch,
)
from sptstore.engine.base cimport SPT_OK
from sptstore.engine.base.memory cimport spti_buffer_release
from sptstore.engine.base.pipeline cimport Stages, spti_run_pipeline


cdef spt_status choose_stretch(void* context, int slot, bint* filled) noexcept nogil:
    cdef Cutter* cutter = <Cutter*>context
    cdef Stretch* stretch = &cutter.slots[slot]
    filled[0] = start_stretch(stretch, cutter.array, cutter.next_block)
    stretch.is_vector = cutter.is_vector
    cutter.next_block += stretch.count
    return spti_reserve_stretch(cutter.job, stretch) if filled[0] and cutter.array.is_packed else SPT_OK


cdef void make_blocks(void* context, int slot) noexcept nogil:
    cdef Cutter* cutter = <Cutter*>context
    cdef Stretch* stretch = &cutter.slots[slot]
    cdef const char* rows = cutter.rows + stretch.first * BLOCK_ROWS * row_size(cutter.array)
    if cutter.array.is_packed:
        spti_encode_stretch(stretch, rows)
    else:
        spti_stretch_over(stretch, rows)
    spti_sum_stretch(stretch)


cdef spt_status hand_over(void* context, int slot) noexcept nogil:
    cdef Cutter* cutter = <Cutter*>context
    return cutter.receive(cutter.context, &cutter.slots[slot])


cdef extern spt_status spti_cut_rows(
    Job* job, Cutter* cutter, const FileArray* array, const char* rows, Receiver receive, void* context
) noexcept nogil:
    cutter.job, cutter.array, cutter.rows, cutter.next_block = job, array, rows, 0
    cutter.is_vector, cutter.receive, cutter.context = wants_vector_path(), receive, context
    return spti_run_pipeline(job, Stages(choose_stretch, make_blocks, hand_over, cutter))


cdef extern void spti_cutter_release(Cutter* cutter) noexcept nogil:
    cdef int slot
    for slot in range(MAX_SLOTS):
        spti_buffer_release(cutter.slots[slot].bytes.buffer)
