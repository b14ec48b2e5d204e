# An open .spt file. Over a regular file, any threads may use it at once. From a pipe, read the labels at most once, and
# then either load once or spill it.

from libc.stdint cimport int64_t

from formats.front.labels cimport Labels
from formats.spt.header cimport MAX_FILE_ARRAYS, FileArray, Header
from formats.spt.input cimport Input
from formats.spt.sections cimport Section
from sptstore.engine.base cimport spt_dtype, spt_status
from sptstore.engine.base.job cimport Job
from sptstore.engine.base.stream cimport Bytes, Stream
from sptstore.engine.base.text cimport Span
from sptstore.engine.stream.budget cimport Budget
from sptstore.engine.stream.spill_file cimport SpillFile


cdef struct SptFile:
    Header header  # its outline has the shape, type and layout, and in `values.length` the count
    spt_dtype dtype  # that its values are read as; at first the stored one
    bint is_vector
    Input input
    Bytes header_bytes
    Bytes fact_bytes
    int64_t after_header
    int64_t after_facts
    Section section  # the first that is known after the header; from a pipe, the one that it has come to
    SpillFile copy   # of a pipe, from the contents of `section` on, at the same offsets
    int array_count
    FileArray arrays[MAX_FILE_ARRAYS]


# Whether a file that begins with these bytes is one, or is the stump of one.
cdef extern bint spti_spt_recognises(Span start) noexcept nogil
# Reads the header, and a regular file's footer. The stream is borrowed until the file is closed.
cdef extern spt_status spti_spt_open(Job* job, const Stream* stream, SptFile** out) noexcept nogil
cdef extern void spti_spt_close(SptFile* file) noexcept nogil
# Fills in empty `labels`, which are the caller's to release whatever the result. A regular file must outlive them.
cdef extern spt_status spti_spt_labels(Job* job, SptFile* file, Labels* labels) noexcept nogil
# Makes a pipe a regular file, by copying the rest of it to disk.
cdef extern spt_status spti_spt_spill(const Budget* budget, SptFile* file) noexcept nogil

# Verifies the sections that are left, and a regular file's padding. A pipe is then at the first array.
cdef extern spt_status spti_verify_sections(Job* job, SptFile* file) noexcept nogil
# Takes the footer, and gives the offset of each array's table.
cdef extern spt_status spti_take_footer(Job* job, Input* input, int array_count, int64_t* tables) noexcept nogil
cdef extern spt_status spti_take_padding(Job* job, SptFile* file, const FileArray* array) noexcept nogil
