"""The engine's atomic file, as a context manager."""

import os

cimport cython

from sptstore._core.call cimport Call
from sptstore.engine.base cimport spt_status
from sptstore.engine.base.output cimport Output, spti_output_close, spti_output_commit, spti_output_open


@cython.final
cdef class AtomicFile:
    """A descriptor whose bytes replace `path` if the block ends without an exception."""

    cdef Output output
    cdef Call call
    cdef bint sync

    def __cinit__(self, str path not None, bint sync):
        self.output.descriptor = -1
        self.call, self.sync = Call(path=path), sync
        cdef bytes encoded = os.fsencode(path)
        cdef const char* name = encoded
        cdef spt_status status
        if b"\0" in encoded:
            raise ValueError("embedded null byte")
        with nogil:
            status = spti_output_open(&self.call.job, &self.output, name)
        self.call.check(status)

    def __dealloc__(self):
        spti_output_close(&self.output)

    def fileno(self):
        return self.output.descriptor

    def __enter__(self):
        return self

    def __exit__(self, kind, _exception, _traceback):
        cdef spt_status status
        try:
            if kind is None:
                with nogil:
                    status = spti_output_commit(&self.call.job, &self.output, self.sync)
                self.call.check(status)
        finally:
            spti_output_close(&self.output)
