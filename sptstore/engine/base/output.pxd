# Atomic writes: a file is replaced whole or not at all.
#
# A symlink is followed, and the old file's permissions are kept. A pipe, a device or an open
# descriptor such as /dev/stdout is written to as it is.

from sptstore.engine.base cimport spt_status
from sptstore.engine.base.job cimport Job


cdef enum:
    PATH_CAPACITY = 4096


cdef struct Output:
    int descriptor                 # -1 when closed
    char path[PATH_CAPACITY]
    char temporary[PATH_CAPACITY]  # empty when there is none


# After this, whatever its result, call spti_output_close.
cdef extern spt_status spti_output_open(Job* job, Output* output, const char* path) noexcept nogil
cdef extern spt_status spti_output_commit(Job* job, Output* output, bint sync) noexcept nogil
# Removes the temporary file unless it was committed.
cdef extern void spti_output_close(Output* output) noexcept nogil
