# An engine job for a Python call, which turns a failure into an exception.

cimport cython

from sptstore.engine.base cimport spt_status
from sptstore.engine.base.job cimport Job


@cython.final
cdef class Call:
    cdef Job job
    cdef object progress
    cdef object path
    cdef object exception  # raised in one of our callbacks, and waiting for the engine to return

    cdef int check(self, spt_status status) except -1
