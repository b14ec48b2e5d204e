from libc.stdlib cimport free

from formats.spt.cutter cimport Cutter, spti_cut_rows, spti_cutter_release
from formats.spt.header cimport FileArray, Header, rows_in, spti_arrays_size
from formats.spt.stretch cimport Stretch, stretch_size
from formats.spt.writer cimport Writer, spti_put_stretch, spti_write_spt_file
from sptstore.engine.base.job cimport failure
from sptstore.engine.base.memory cimport spti_allocate


cdef spt_status write_stretch(void* context, const Stretch* stretch) noexcept nogil:
    cdef Writer* writer = <Writer*>context
    writer.job.done += stretch_size(stretch)
    return spti_put_stretch(writer, stretch)


cdef spt_status cut_blocks(void* cutter, Writer* writer, const FileArray* array) noexcept nogil:
    cdef const char* rows = rows_in(writer.header.outline, array)
    return spti_cut_rows(writer.job, <Cutter*>cutter, array, rows, write_stretch, writer)


cdef extern spt_status spti_spt_save(
    Job* job, Stream* stream, const Tensor* tensor, bint is_packed, const Notes* notes, const Labels* labels
) noexcept nogil:
    cdef Header header
    header.outline, header.is_packed, header.notes = tensor, is_packed, notes[0]
    header.has_gaps = tensor.compact != NULL
    cdef Cutter* cutter = <Cutter*>spti_allocate(job, 1, sizeof(Cutter))
    if cutter == NULL:
        return failure(job)
    job.done, job.total = 0, spti_arrays_size(&header)
    cdef spt_status status = spti_write_spt_file(job, NULL, stream, &header, labels, cut_blocks, cutter)
    spti_cutter_release(cutter)
    free(cutter)
    return status
