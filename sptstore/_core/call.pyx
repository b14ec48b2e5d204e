"""An engine job as Python needs it: stopped by Ctrl-C, and failing with exceptions."""

import operator
import os
import re

cimport cython
from cpython.exc cimport PyErr_CheckSignals
from libc.stdint cimport INT64_MAX, int64_t
from libc.string cimport strlen

from sptstore.engine.base cimport (
    SPT_CANCELLED, SPT_ERROR_ARGUMENT, SPT_ERROR_FORMAT, SPT_ERROR_LAYOUT, SPT_ERROR_SYSTEM, SPT_OK,
)
from sptstore.engine.base.job cimport (
    ADVICE_MARK, ARRAY_MARK, OPTION_MARK, QUOTE_MARK, Mark, spti_admit, spti_thread_count,
)
from sptstore.engine.platform.machine cimport spti_spare_memory

from sptstore._core.errors import FormatError, LayoutError, LimitError, Message, OptionError


cdef extern from "sptstore.h":
    const char* spt_version()

__version__ = spt_version().decode()


def parse_size(size):
    """Bytes from a number, or from text such as "2GB" (powers of 1000) or "512MiB" (powers of 1024)."""
    if isinstance(size, str):
        match = re.fullmatch(r"\s*(\d+)(?:\.(\d+))?\s*(?:([kmgt])(i?))?b?\s*", size.lower())
        if match is None:
            raise OptionError(Message("`memory_limit` must be a size such as 2GB or 512MiB, not {size!r}", size=size))
        whole, fraction, prefix, binary = match.groups("")
        unit = int(1024 if binary else 1000) ** <object>(" kmgt".index(prefix))
        size = int(whole + fraction) * unit // int("1" + "0" * len(fraction))
    if not size >= 1:
        raise OptionError(Message("`memory_limit` must be at least one byte, not {size}", size=size))
    return int(min(size, INT64_MAX))


def spare_memory():
    return spti_spare_memory()


cdef int report(Call call, int64_t done, int64_t total) noexcept:
    if call.exception is not None and not isinstance(call.exception, Exception):
        return 1
    try:
        PyErr_CheckSignals()
        if call.progress is not None:
            call.progress(done, total)
    except BaseException as exception:
        call.exception = exception
        return 1
    return 0


cdef int monitor(void* call, int64_t done, int64_t total) noexcept nogil:
    with gil:
        return report(<Call>call, done, total)


cdef str message_text(const Job* job, int begin, int end):
    return job.error.message[begin:end].decode("ascii", "backslashreplace")


cdef object failure_message(const Job* job):
    """The job's message, cut into parts at its marks."""
    cdef Mark mark
    cdef int number, at = 0
    kinds = {OPTION_MARK: "option", QUOTE_MARK: "quote", ARRAY_MARK: "array", ADVICE_MARK: "advice"}
    parts = []
    for number in range(job.details.mark_count):
        mark = job.details.marks[number]
        parts += [("text", message_text(job, at, mark.begin))]
        parts += [(kinds[mark.kind], message_text(job, mark.begin, mark.end))]
        at = mark.end
    return Message.of_parts([*parts, ("text", message_text(job, at, strlen(job.error.message)))])


@cython.final
cdef class Call:
    def __init__(self, threads=None, memory_limit=None, progress=None, path=None):
        if threads is not None:
            if operator.index(threads) < 1:
                raise OptionError(Message("`threads` must be at least 1, not {threads}", threads=threads))
            self.job.threads = min(threads, 2**16)
        if memory_limit is not None:
            self.job.memory_limit = parse_size(memory_limit)
        self.job.monitor, self.job.context = monitor, <void*>self
        self.job.shows_progress = progress is not None
        self.progress, self.path = progress, path

    @property
    def threads(self):
        return spti_thread_count(&self.job)

    @property
    def memory_limit(self):
        return self.job.memory_limit or None

    @property
    def merged(self):
        """How many duplicates this call has folded into other entries."""
        return self.job.merged

    def admit(self, size, str what not None):
        """Refuse to make something of `size` bytes that is above the memory limit."""
        self.check(spti_admit(&self.job, min(size, INT64_MAX), what.encode()))

    cdef int check(self, spt_status status) except -1:
        if status == SPT_OK:
            return 0
        exception, self.exception = self.exception, None
        if exception is not None and (status == SPT_CANCELLED or not isinstance(exception, Exception)):
            raise exception
        message = failure_message(&self.job)
        if status == SPT_ERROR_SYSTEM:
            path = os.fsdecode(<bytes>self.job.details.path) if self.job.details.path else self.path
            raise OSError(self.job.system_error, os.strerror(self.job.system_error), path)
        if status == SPT_CANCELLED:
            raise OSError(str(message))
        if status == SPT_ERROR_ARGUMENT:
            raise OptionError(message)
        line, column = self.job.error.line or None, self.job.details.column or None
        if status == SPT_ERROR_LAYOUT:
            # A layout's text is mostly one line, whose number says nothing.
            raise LayoutError(message, self.path, None if line == 1 else line, column)
        kind = FormatError if status == SPT_ERROR_FORMAT else LimitError
        raise kind(message, self.path, line, column)
