from libc.stdint cimport int64_t
from libc.string cimport memcpy

from formats cimport cell_count
from formats.front.file_format cimport CERTAIN, LIKELY, NO_MATCH, Match
from formats.front.options cimport UNSTATED_BASE, Options
from formats.front.registry cimport spti_format
from formats.front.tensor_file cimport Facts, spti_file_new, without_last_ending
from formats.text.rows.both_ways cimport spti_check_edge_count, spti_flow_merge_both_ways
from formats.text.rows.foreign cimport spti_starts_petsc
from formats.text.rows.header cimport UNDECLARED, Header, RowSyntax
from formats.text.rows.load cimport spti_load_rows, spti_load_text
from formats.text.rows.reader cimport spti_reader_close, spti_reader_open, spti_reader_preview
from formats.text.rows.tally cimport spti_tally_finish, spti_tally_is_sure
from sptstore.engine.base cimport SPT_OK, saturated_product
from sptstore.engine.base.job cimport Job, failure
from sptstore.engine.base.stream cimport Stream, contents
from sptstore.engine.base.text cimport Span, span_of
from sptstore.engine.model.entries cimport Entries, release_entries
from sptstore.engine.model.layout cimport Layout
from sptstore.engine.model.layout_names cimport COO_UNORDERED, DENSE, spti_family_layout
from sptstore.engine.model.tensor cimport Tensor
from sptstore.engine.stream.batches cimport split_batch
from sptstore.engine.stream.budget cimport Budget
from sptstore.engine.stream.flow cimport UNKNOWN, batch_size, spti_flow_new, spti_flow_rewind
from sptstore.engine.stream.mirrors cimport spti_check_flow_one_sided
from sptstore.engine.stream.spill cimport spti_flow_keep, spti_flow_settle
from sptstore.engine.transform.symmetry cimport BOTH_SIDES, GENERAL


cdef struct RowFlow:
    Flow flow
    RowsFile* rows
    Entries rest  # a chunk of text may hold more rows than a batch


cdef extern spt_status spti_finish_rows(RowsFile* rows) noexcept nogil:
    cdef Reader* reader = rows.reader
    if spti_tally_finish(reader.job, &reader.tally, &reader.header):
        return failure(reader.job)
    rows.file.facts.has_shape = True
    memcpy(rows.file.facts.shape, reader.tally.shape, sizeof(reader.tally.shape))
    return SPT_OK


cdef spt_status next_rows(Flow* flow, Entries* batch) noexcept nogil:
    cdef RowFlow* source = <RowFlow*>flow
    cdef Reader* reader = source.rows.reader
    if source.rest.count == 0:
        release_entries(&source.rest)
        if spti_load_rows(reader, batch_size(flow), &source.rest):
            return failure(flow.job)
        flow.shift = reader.tally.first_zero_line != 0
    split_batch(batch, &source.rest, batch_size(flow))
    flow.has_ended = reader.ended and source.rest.count == 0
    if not flow.has_ended or source.rows.is_part:
        return SPT_OK
    if spti_finish_rows(source.rows):
        return failure(flow.job)
    flow.is_settled = True
    memcpy(flow.shape, reader.tally.shape, flow.rank * sizeof(int64_t))
    return SPT_OK


cdef void release_row_flow(Flow* flow) noexcept nogil:
    release_entries(&(<RowFlow*>flow).rest)


cdef extern bint spti_waits_to_mirror(const RowsFile* rows) noexcept nogil:
    return rows.file.facts.is_triangle and not (rows.reader.header.has_sizes and rows.reader.header.base)


cdef extern bint spti_is_provisional(const RowsFile* rows) noexcept nogil:
    cdef const Reader* reader = rows.reader
    return reader.tally.is_streamed and not reader.ended and not spti_tally_is_sure(&reader.tally, &reader.header)


cdef extern void spti_allow_late_base(Flow* flow) noexcept nogil:
    while flow.source:
        flow = flow.source
    if flow.next == next_rows:
        (<RowFlow*>flow).rows.reader.tally.allows_late_base = True


# A stream takes its index base and its side of the diagonal from the first rows, and the tally refuses later rows that
# disagree. A triangle that has both sides from the start is read to its end first, and checked as loading checks it.
cdef spt_status start_stream(RowsFile* rows, Flow** flow) noexcept nogil:
    cdef Tally* tally = &rows.reader.tally
    if not (spti_waits_to_mirror(rows) or (rows.file.facts.is_triangle and rows.preview.sides == BOTH_SIDES)):
        tally.is_streamed, tally.first_zero_line, tally.sides = True, rows.preview.first_zero_line, rows.preview.sides
        return SPT_OK
    if spti_flow_keep(flow):
        return failure(rows.reader.job)
    if tally.sides != BOTH_SIDES:
        return SPT_OK
    return spti_check_flow_one_sided(flow[0], rows.file.facts.base) or spti_flow_rewind(flow[0])


# Only the end of the file shows whether an edge is listed both ways.
cdef spt_status merge_both_ways(const Reader* reader, Flow** flow) noexcept nogil:
    if spti_flow_keep(flow):
        return failure(reader.job)
    if reader.tally.sides == BOTH_SIDES:
        return spti_flow_merge_both_ways(flow, &reader.header)
    return spti_check_edge_count(reader.job, &reader.header, reader.tally.rows, reader.tally.rows)


cdef spt_status flow_of_rows(TensorFile* file, const Budget* budget, Flow** out) noexcept nogil:
    cdef const Header* header = &(<RowsFile*>file).reader.header
    cdef int dimension
    # A scalar's rows add up to its one value.
    if header.ndim == 0:
        return SPT_OK
    cdef Flow* flow = spti_flow_new(budget, sizeof(RowFlow), next_rows, header.ndim, header.sizes, header.rows.dtype)
    if flow == NULL:
        return failure(budget.job)
    (<RowFlow*>flow).rows, flow.release = <RowsFile*>file, release_row_flow
    flow.is_settled = header.has_sizes and (header.is_array or header.base != UNSTATED_BASE)
    flow.count = flow.most = file.facts.rows
    # An array file lists each cell once, column by column.
    flow.is_sorted = flow.is_unique = header.is_array
    for dimension in range(header.ndim):
        flow.order[dimension] = header.ndim - 1 - dimension
    out[0] = flow
    if header.may_list_mirrors and not (<RowsFile*>file).is_part:
        return merge_both_ways((<RowsFile*>file).reader, out)
    if (<RowsFile*>file).is_streamed:
        return start_stream(<RowsFile*>file, out)
    return spti_flow_settle(out) if spti_waits_to_mirror(<RowsFile*>file) else SPT_OK


cdef spt_status load_rows(TensorFile* file, Job* _job, const Layout* goal, Tensor** out) noexcept nogil:
    return spti_load_text((<RowsFile*>file).reader, goal, out)


cdef void release_rows(TensorFile* file) noexcept nogil:
    spti_reader_close((<RowsFile*>file).reader)


cdef extern RowsFile* spti_as_rows(TensorFile* file) noexcept nogil:
    return <RowsFile*>file if file.load == load_rows else NULL


cdef void describe(const Reader* reader, Facts* facts) noexcept nogil:
    cdef const Header* header = &reader.header
    facts.ndim, facts.has_shape, facts.dtype = header.ndim, header.has_sizes or header.ndim == 0, header.rows.dtype
    memcpy(facts.shape, header.sizes, sizeof(header.sizes))
    spti_family_layout(&facts.layout, DENSE if header.is_array else COO_UNORDERED, header.ndim)
    facts.comment, facts.base = without_last_ending(contents(&reader.prelude.comment)), header.rows.base
    facts.dialect, facts.extras = header.dialect, header.extras
    if reader.prelude.annotation.dim_names[0]:
        facts.dim_names = span_of(reader.prelude.annotation.dim_names)
    if not header.lacks_field:
        facts.field, facts.symmetry = header.rows.field, header.symmetry if header.ndim == 2 else GENERAL
    facts.is_triangle = header.symmetry != GENERAL and header.ndim == 2
    if header.count != UNDECLARED:
        facts.rows, facts.longest = header.count, saturated_product(header.count, 2 if facts.is_triangle else 1)
    if header.may_list_mirrors:
        facts.rows = UNKNOWN
    if header.is_array or header.ndim == 0:
        facts.entries = facts.longest = cell_count(header.sizes, header.ndim)
    elif header.symmetry == GENERAL:
        facts.entries = facts.rows


cdef spt_status open_rows(Job* job, Stream* stream, const Options* options, TensorFile** out) noexcept nogil:
    cdef TensorFile* file = spti_file_new(job, sizeof(RowsFile))
    out[0] = file
    if file == NULL:
        return failure(job)
    cdef Reader* reader = spti_reader_open(job, stream[0], options)
    if reader == NULL:
        return failure(job)
    cdef RowsFile* rows = <RowsFile*>file
    rows.reader, rows.is_streamed, file.format = reader, options.is_streamed, reader.header.format
    file.load, file.flow, file.release = load_rows, flow_of_rows, release_rows
    describe(reader, &file.facts)
    cdef RowSyntax syntax = spti_format(file.format).rows
    if syntax.adopt:
        return syntax.adopt(job, out)
    return spti_reader_preview(reader, &rows.preview, &rows.ends_badly) if rows.is_streamed else SPT_OK


cdef Match match_name(Span head, bint is_suggested) noexcept nogil:
    # The reader refuses these by name, and many of them end in .mat.
    if spti_starts_petsc(head):
        return CERTAIN
    return LIKELY if is_suggested else NO_MATCH


cdef extern void spti_rows_format(FileFormat* row) noexcept nogil:
    # A file's header may show another format of rows than the front end chose, which then checks its own options.
    row.reading_options = "shape index_base dialect field symmetry columns check_count triangle"
    row.is_text, row.match, row.open = True, match_name, open_rows
