# An engine job for a Python call, which turns a failure into an exception.

cimport cython

from sptstore.engine.base cimport spt_status
from sptstore.engine.base.job cimport Job


@cython.final
cdef class Call:
    cdef Job job
    cdef object progress
    cdef public object path
    cdef public object source_path
    cdef public object sided_options
    cdef public dict array_names
    cdef object exception  # raised in one of our callbacks, and waiting for the engine to return

    # Keeps an exception that one of our callbacks raised, and gives the status that stands for it.
    cdef spt_status fail_with(self, object exception) noexcept
    cdef object error_for(self, spt_status status)
    cdef int raise_for(self, spt_status status) except -1 with gil
    # Raises unless the status is SPT_OK, and takes the GIL only then.
    cdef int check(self, spt_status status) except -1 nogil
    # The same for an engine function that returns NULL when it fails.
    cdef int check_pointer(self, const void* result) except -1
