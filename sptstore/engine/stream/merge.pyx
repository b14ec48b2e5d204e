from libc.stdint cimport int64_t
from libc.stdlib cimport free
from libc.string cimport memcpy, memset

from sptstore.engine.base cimport MAX_LEVELS, SPT_OK
from sptstore.engine.base.job cimport failure, spti_poll
from sptstore.engine.base.memory cimport spti_allocate
from sptstore.engine.model.entries cimport Entries, clear_entries, release_entries, spti_entries_new
from sptstore.engine.sort.sort cimport spti_sort
from sptstore.engine.stream.batches cimport cut_batch
from sptstore.engine.stream.flow cimport batch_size, mark_in_order, replace_flow, spti_flow_like
from sptstore.engine.stream.runs cimport (
    Run, spti_run_coordinate, spti_run_count_before, spti_run_read, spti_run_reserve, spti_run_write, spti_runs_new,
    spti_runs_release,
)


cdef enum:
    SMALLEST_READ = 1 << 14  # entries from each run at a time; with fewer, a disk spends its time seeking
    SMALLEST_FAN_IN = 8


cdef struct Merge:
    Flow flow
    Runs runs
    bint sorts
    Run* group        # what is left of the runs that are being read
    int64_t width     # their number
    int64_t left      # their entries
    int64_t* counts   # that each gives in the next step


cdef void begin_group(Merge* merge, int64_t first, int64_t width) noexcept nogil:
    cdef int64_t number
    merge.width, merge.left = width, 0
    for number in range(width):
        merge.group[number] = merge.runs.items[first + number]
        merge.left += merge.group[number].end - merge.group[number].begin


# Finds the run whose `share` next entries end with the lowest key. `owner` stays -1 if no run has more than that left.
cdef spt_status find_cut(Merge* merge, int64_t share, int64_t* key, int64_t* owner) noexcept nogil:
    cdef const Flow* flow = &merge.flow
    cdef int64_t number, below
    cdef Run last
    cdef int column
    for number in range(merge.width):
        last = merge.group[number]
        if last.end - last.begin <= share:
            continue
        last.begin, below = last.begin + share - 1, 1
        if owner[0] >= 0 and spti_run_count_before(flow, &merge.runs, &last, key, flow.rank, False, &below):
            return failure(flow.job)
        if not below:
            continue
        owner[0] = number
        for column in range(flow.rank):
            if spti_run_coordinate(flow, &merge.runs, &last, column, last.begin, &key[column]):
                return failure(flow.job)
    return SPT_OK


# Chooses at most `share` entries from the front of each run, such that all that stay come after them.
cdef spt_status plan_step(Merge* merge, int64_t share, int64_t* total) noexcept nogil:
    cdef int64_t key[MAX_LEVELS]
    cdef int64_t number, owner = -1
    cdef const Run* run
    if find_cut(merge, share, key, &owner):
        return failure(merge.flow.job)
    total[0] = 0
    for number in range(merge.width):
        run = &merge.group[number]
        merge.counts[number] = min(run.end - run.begin, share)
        if owner >= 0 and number != owner and spti_run_count_before(
            &merge.flow, &merge.runs, run, key, merge.flow.rank, number < owner, &merge.counts[number]
        ):
            return failure(merge.flow.job)
        total[0] += merge.counts[number]
    return SPT_OK


cdef spt_status read_lowest(Merge* merge, int64_t room, Entries* batch) noexcept nogil:
    cdef int64_t number, total = 0
    while batch.count < merge.left:
        if plan_step(merge, room // merge.width, &total) or spti_poll(merge.flow.job, False):
            return failure(merge.flow.job)
        if batch.count + total > room:
            break
        for number in range(merge.width):
            if merge.counts[number] and spti_run_read(
                &merge.flow, &merge.runs, &merge.group[number], merge.counts[number], batch
            ):
                return failure(merge.flow.job)
    cut_batch(batch, 0, batch.count)
    return spti_sort(merge.flow.job, batch.columns, batch.rank, batch.rank + 1) if merge.width > 1 else SPT_OK


cdef spt_status read_in_turn(Merge* merge, int64_t room, Entries* batch) noexcept nogil:
    cdef int64_t number, count
    cdef Run* run
    for number in range(merge.width):
        run = &merge.group[number]
        count = min(run.end - run.begin, room - batch.count)
        if count and spti_run_read(&merge.flow, &merge.runs, run, count, batch):
            return failure(merge.flow.job)
    return SPT_OK


cdef spt_status next_merged(Flow* flow, Entries* batch) noexcept nogil:
    cdef Merge* merge = <Merge*>flow
    # Each run gives at least one entry to a step.
    cdef int64_t room = max(batch_size(flow), merge.width) if merge.sorts else batch_size(flow)
    if spti_entries_new(flow.job, batch, flow.rank, flow.shape, flow.dtype, min(room, merge.left)):
        return failure(flow.job)
    if read_lowest(merge, room, batch) if merge.sorts else read_in_turn(merge, room, batch):
        return failure(flow.job)
    merge.left -= batch.count
    flow.has_ended = merge.left == 0
    return SPT_OK


cdef spt_status merge_group_into(Merge* merge, Runs* merged) noexcept nogil:
    cdef int64_t done = 0, length = merge.left
    cdef Entries batch
    cdef const Run* run = spti_run_reserve(&merge.flow, merged, NULL, length)
    if run == NULL:
        return failure(merge.flow.job)
    clear_entries(&batch, 0)
    try:
        while done < length:
            release_entries(&batch)
            if next_merged(&merge.flow, &batch) or spti_run_write(&merge.flow, merged, run, done, &batch):
                return failure(merge.flow.job)
            done += batch.count
        return SPT_OK
    finally:
        release_entries(&batch)


# One pass, which leaves a run in a new file for every `fan_in` of the old ones.
cdef spt_status merge_groups(Merge* merge, int64_t fan_in) noexcept nogil:
    cdef int64_t first = 0
    cdef Runs merged
    memset(&merged, 0, sizeof(merged))
    cdef spt_status status = spti_runs_new(merge.flow.job, &merged, 1)
    while status == SPT_OK and first < merge.runs.count:
        begin_group(merge, first, min(fan_in, merge.runs.count - first))
        status = merge_group_into(merge, &merged)
        first += fan_in
    spti_runs_release(&merge.runs)
    merge.runs = merged
    return status


cdef void restart_merge(Flow* flow) noexcept nogil:
    begin_group(<Merge*>flow, 0, (<Merge*>flow).runs.count)


cdef void release_merge(Flow* flow) noexcept nogil:
    cdef Merge* merge = <Merge*>flow
    spti_runs_release(&merge.runs)
    free(merge.group)
    free(merge.counts)


cdef extern spt_status spti_flow_from_runs(Flow** flow, Runs* runs, bint sorted) noexcept nogil:
    cdef Merge* merge = <Merge*>spti_flow_like(flow[0], sizeof(Merge), next_merged)
    if merge == NULL:
        return failure(flow[0].job)
    replace_flow(flow, &merge.flow)
    memcpy(&merge.runs, runs, sizeof(Runs))
    memset(runs, 0, sizeof(Runs))
    merge.sorts, merge.flow.restart, merge.flow.release = sorted, restart_merge, release_merge
    merge.flow.is_repeatable = merge.flow.is_gathered = True
    merge.group = <Run*>spti_allocate(merge.flow.job, merge.runs.count, sizeof(Run))
    merge.counts = <int64_t*>spti_allocate(merge.flow.job, merge.runs.count, sizeof(int64_t))
    if merge.group == NULL or merge.counts == NULL:
        return failure(merge.flow.job)
    cdef int64_t fan_in = max(<int64_t>SMALLEST_FAN_IN, batch_size(flow[0]) // SMALLEST_READ)
    while sorted and merge.runs.count > fan_in:
        if merge_groups(merge, fan_in):
            return failure(merge.flow.job)
    if sorted:
        mark_in_order(flow[0])
    restart_merge(flow[0])
    merge.flow.count = merge.flow.most = merge.left
    merge.flow.has_ended = False
    return SPT_OK
