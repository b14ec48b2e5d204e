from libc.string cimport memset

from formats.rows.header cimport Header
from formats.rows.lines cimport CHUNK_SIZE
from formats.rows.reader cimport spti_reader_advance, spti_reader_run
from formats.rows.row cimport most_rows
from sptstore.engine.base cimport SPT_INT64, SPT_OK
from sptstore.engine.base.array cimport Array, spti_array_detach, spti_array_resize
from sptstore.engine.base.dtypes cimport index_dtype_for
from sptstore.engine.base.job cimport Job, failure, spti_fail_at
from sptstore.engine.build.build cimport spti_build
from sptstore.engine.build.dense cimport spti_check_padding, spti_dense_new, spti_dense_scatter
from sptstore.engine.build.duplicates cimport SUM
from sptstore.engine.build.widths cimport spti_settle_arrays
from sptstore.engine.model.entries cimport (
    release_entries, spti_entries_append, spti_entries_new, spti_entries_shift, spti_entries_trim, values_of,
)
from sptstore.engine.model.layout cimport Layout
from sptstore.engine.model.layout_names cimport COO_UNORDERED, DENSE, spti_family_layout
from sptstore.engine.model.tensor cimport deliver, spti_tensor_release
from sptstore.engine.ops.symmetry cimport GENERAL, spti_append_mirrors, spti_check_one_sided


cdef enum:
    # A stream earns its dense array once this fraction of the declared values has arrived.
    BACKING_SHARE = 32
    ON_TRUST = 1 << 20  # entries: enough to start with buffers that grow without being copied


cdef struct Load:
    Job* job
    Reader* reader
    const Header* header
    bint count_is_backed  # by the size of the file
    Entries entries
    Tensor* dense
    int64_t cells_filled


cdef spt_status widen_outgrown_columns(Load* load) noexcept nogil:
    cdef Array* column
    cdef int dimension
    for dimension in range(0 if load.header.has_sizes else load.entries.rank):
        column = &load.entries.columns[dimension]
        if column.dtype != SPT_INT64 and index_dtype_for(load.reader.tally.high[dimension] + 1) == SPT_INT64:
            column.length = load.entries.count
            if spti_array_detach(load.job, column, SPT_INT64) or spti_array_resize(
                load.job, column, values_of(&load.entries).length
            ):
                return failure(load.job)
    return SPT_OK


cdef spt_status gather(void* context, const Entries* batch) noexcept nogil:
    cdef Load* load = <Load*>context
    return widen_outgrown_columns(load) or spti_entries_append(load.job, &load.entries, batch)


cdef inline bint is_mirrored(const Header* header) noexcept nogil:
    return header.symmetry != GENERAL and header.ndim == 2


cdef spt_status build_unordered(Load* load, const int64_t* shape, Tensor** out) noexcept nogil:
    cdef Layout layout
    spti_family_layout(&layout, COO_UNORDERED, load.entries.rank)
    if is_mirrored(load.header) and spti_append_mirrors(load.job, &load.entries, load.header.symmetry):
        return failure(load.job)
    return spti_build(load.job, &load.entries, shape, &layout, SUM, out)


cdef spt_status load_coordinates(Load* load, Tensor** out) noexcept nogil:
    cdef int dimension
    if spti_reader_run(load.reader, gather, load):
        return failure(load.job)
    for dimension in range(load.entries.rank):
        spti_entries_shift(&load.entries, dimension, 0, load.reader.tally.shift)
    if is_mirrored(load.header) and spti_check_one_sided(load.job, &load.entries, load.header.rows.base):
        return failure(load.job)
    return spti_entries_trim(load.job, &load.entries) or build_unordered(load, load.reader.tally.shape, out)


cdef spt_status move_to_dense(Load* load) noexcept nogil:
    cdef Tensor* cells = NULL
    cdef Layout layout
    if load.dense == NULL:
        spti_family_layout(&layout, DENSE, load.header.ndim)
        load.dense = spti_dense_new(load.job, load.header.sizes, &layout, load.header.rows.dtype)
    if load.dense == NULL:
        return failure(load.job)
    # At rank 0, building from no entries would make up a zero.
    if load.entries.count == 0:
        return SPT_OK
    cdef spt_status status = (
        build_unordered(load, load.header.sizes, &cells) or spti_dense_scatter(load.job, load.dense, cells))
    spti_tensor_release(cells)
    load.cells_filled += load.entries.count
    load.entries.count = 0
    return status


cdef spt_status gather_cells(void* context, const Entries* batch) noexcept nogil:
    cdef Load* load = <Load*>context
    if gather(load, batch):
        return failure(load.job)
    if load.count_is_backed or load.reader.tally.rows > load.header.count // BACKING_SHARE:
        return move_to_dense(load)
    return SPT_OK


cdef spt_status load_array(Load* load, Tensor** out) noexcept nogil:
    cdef spt_status status = (
        spti_reader_run(load.reader, gather_cells, load) or move_to_dense(load)
        or spti_check_padding(load.job, load.dense, load.cells_filled) or spti_settle_arrays(load.job, load.dense)
    )
    return deliver(status, load.dense, out)


cdef extern spt_status spti_load_text(Reader* reader, Tensor** out) noexcept nogil:
    cdef const Header* header = &reader.header
    cdef int64_t size = reader.prelude.input.stream.size
    cdef int64_t room = most_rows(&header.rows, size)
    cdef Load load
    memset(&load, 0, sizeof(load))
    load.job, load.reader, load.header = reader.job, reader, header
    load.count_is_backed = 0 <= header.count <= room
    # A short file is read all the same, to say exactly where it ends.
    if header.count > room and size > CHUNK_SIZE:
        return spti_fail_at(
            load.job, header.line, "the header declares %ld entries, but the file ends after at most %ld",
            header.count, room)
    cdef int64_t capacity = 0
    if header.count > 0 and not header.is_array:
        capacity = header.count if load.count_is_backed else min(header.count, <int64_t>ON_TRUST)
    try:
        if spti_entries_new(load.job, &load.entries, header.ndim, header.sizes, header.rows.dtype, capacity):
            return failure(load.job)
        return load_array(&load, out) if header.is_array else load_coordinates(&load, out)
    finally:
        release_entries(&load.entries)


cdef extern spt_status spti_load_rows(Reader* reader, int64_t rows, Entries* out) noexcept nogil:
    cdef const Header* header = &reader.header
    cdef Load load
    cdef int dimension
    memset(&load, 0, sizeof(load))
    load.job, load.reader, load.header = reader.job, reader, header
    cdef spt_status status = (
        spti_entries_new(
            load.job, &load.entries, header.ndim, header.sizes, header.rows.dtype, min(rows, <int64_t>ON_TRUST))
        or spti_reader_advance(reader, rows, gather, &load) or spti_entries_trim(load.job, &load.entries)
    )
    for dimension in range(header.ndim if status == SPT_OK else 0):
        spti_entries_shift(&load.entries, dimension, 0, reader.tally.first_zero_line != 0)
    out[0] = load.entries
    return status
