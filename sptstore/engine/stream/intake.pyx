from libc.stdint cimport int64_t

from sptstore.engine.base cimport SPT_OK
from sptstore.engine.base.job cimport failure
from sptstore.engine.model.entries cimport (
    clear_entries, release_entries, spti_entries_append, spti_entries_check, spti_entries_new, spti_entries_trim,
    values_of,
)
from sptstore.engine.stream.batches cimport share_batch
from sptstore.engine.stream.flow cimport batch_size, replace_flow
from sptstore.engine.stream.merge cimport spti_flow_from_runs
from sptstore.engine.stream.runs cimport Run, spti_run_reserve, spti_run_write, spti_runs_new, spti_runs_release
from sptstore.engine.values.casts cimport spti_cast_values


cdef extern spt_status spti_intake_begin(Intake* intake) noexcept nogil:
    cdef Flow* flow = intake.flow
    return spti_runs_new(flow.job, &intake.runs, 1) or spti_entries_new(
        flow.job, &intake.recent, flow.rank, flow.shape, flow.dtype, 0)


cdef spt_status spill_intake(Intake* intake) noexcept nogil:
    cdef const Run* run = spti_run_reserve(intake.flow, &intake.runs, NULL, intake.recent.count)
    if run == NULL or spti_run_write(intake.flow, &intake.runs, run, 0, &intake.recent):
        return failure(intake.flow.job)
    intake.recent.count = 0
    return SPT_OK


cdef extern spt_status spti_intake_add(Intake* intake, const Entries* batch) noexcept nogil:
    cdef Flow* flow = intake.flow
    cdef int64_t start = 0, room = batch_size(flow)
    cdef Entries part
    clear_entries(&part, 0)
    try:
        if spti_entries_check(flow.job, batch, flow.shape):
            return failure(flow.job)
        while start < batch.count:
            if intake.recent.count >= room and spill_intake(intake):
                return failure(flow.job)
            share_batch(&part, batch, start, min(batch.count - start, room - intake.recent.count))
            start += part.count
            if spti_cast_values(flow.job, values_of(&part), flow.dtype) or spti_entries_append(
                flow.job, &intake.recent, &part
            ):
                return failure(flow.job)
        return SPT_OK
    finally:
        release_entries(&part)


cdef extern spt_status spti_intake_end(Intake* intake, bint* has_spilled) noexcept nogil:
    has_spilled[0] = intake.runs.count > 0
    if not has_spilled[0]:
        return spti_entries_trim(intake.flow.job, &intake.recent)
    if spill_intake(intake):
        return failure(intake.flow.job)
    release_entries(&intake.recent)
    return spti_flow_from_runs(&intake.flow, &intake.runs, False)


cdef extern void spti_intake_release(Intake* intake) noexcept nogil:
    replace_flow(&intake.flow, NULL)
    release_entries(&intake.recent)
    spti_runs_release(&intake.runs)
