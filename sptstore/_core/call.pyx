"""An engine job as Python needs it: stopped by Ctrl-C, and failing with exceptions."""

import operator
import os
import re

cimport cython
from cpython.exc cimport PyErr_CheckSignals
from libc.stdint cimport INT64_MAX, int64_t
from libc.string cimport strcmp, strlen

from sptstore.engine.base cimport (
    SPT_CANCELLED, SPT_ERROR_ARGUMENT, SPT_ERROR_FORMAT, SPT_ERROR_LAYOUT, SPT_ERROR_LIMIT, SPT_ERROR_SYSTEM, SPT_OK,
    int,
)
from sptstore.engine.base.job cimport (
    ADVICE_MARK, ARRAY_MARK, OPTION_MARK, QUOTE_MARK, WRITING, Mark, failure, recover, spti_fail, spti_require_memory,
    spti_reserve_memory, spti_thread_count,
)
from sptstore.engine.platform.machine cimport spti_spare_memory
from sptstore.engine.platform.stamp cimport Stamp as EngineStamp, spti_has_changed, spti_stamp

from sptstore._core.errors import FormatError, LayoutError, LimitError, Message, OptionError, name_side


cdef extern from "sptstore.h":
    const char* spt_version()

__version__ = spt_version().decode()

cdef tuple STEPS = ("reading", "writing", "streaming")  # by Step
cdef const char* RAISED = "a callback raised an exception"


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
    """The bytes that the process may still take."""
    return spti_spare_memory()


cdef int monitor(void* context, int64_t done, int64_t total) noexcept with gil:
    cdef Call call = <Call>context
    if call.exception is not None and not isinstance(call.exception, Exception):
        return 1
    try:
        PyErr_CheckSignals()
        if call.progress is not None:
            call.progress(STEPS[<int>call.job.step], done, total)
    except BaseException as exception:
        call.exception = exception
        return 1
    return 0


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
cdef class Stamp:
    """The version that an open file has now. Only a regular file's stamp is true, and only that can show a change."""

    cdef EngineStamp value

    def __init__(self, int descriptor):
        self.value = spti_stamp(descriptor)

    def __bool__(self):
        return self.value.is_regular

    @property
    def identity(self):
        """The device and the inode."""
        return self.value.device, self.value.inode

    @property
    def size(self):
        return self.value.size

    @property
    def version(self):
        """The size and the time of the last write, which are the same on every machine that mounts the file."""
        return self.value.size, self.value.modified

    def has_changed(self):
        return spti_has_changed(&self.value)

    def check(self, path):
        """Refuse a file that has been written to since. `path` is for the message."""
        if spti_has_changed(&self.value):
            raise changed_error(path)


def changed_error(path):
    return FormatError(Message("the file changed while it was read; try again once nothing writes to it"), path)


@cython.final
cdef class Call:
    """`progress` is called with the step, and how much of it is done of how much.

    A failure names `path`, or `source_path` if reading met it. In a call that has both, a message about the
    source gives `sided_options` their prefix. `array_names` has what the source calls its arrays.
    """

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

    def require_memory(self, size, str what not None):
        """Refuse to make something of `size` bytes that is above the memory limit."""
        # The caller knows which of the call's files it is about.
        if spti_require_memory(&self.job, min(size, INT64_MAX), what.encode()):
            raise LimitError(failure_message(&self.job))

    def reserve(self, size, str what not None):
        """Take `size` bytes, which the call holds to its end, out of the memory limit; or refuse them."""
        if spti_reserve_memory(&self.job, min(size, INT64_MAX), what.encode()):
            raise LimitError(failure_message(&self.job))

    def watch(self, Stamp stamp):
        """Have the engine refuse whatever it reads once this file has changed. None ends that."""
        self.job.source.is_regular = False
        if stamp is not None:
            self.job.source = stamp.value

    @property
    def has_spilled(self):
        return self.job.has_spilled

    @property
    def reporter(self):
        """What a step that runs in Python calls with its progress, or None where nobody asked for that."""
        return None if self.progress is None else self.report

    def report(self, done, total):
        self.job.done, self.job.total = min(done, INT64_MAX), min(total, INT64_MAX)
        self.progress(STEPS[<int>self.job.step], done, total)

    def begin_writing(self):
        """Start the progress of a writer in Python that has a whole tensor."""
        self.job.step, self.job.done, self.job.total = WRITING, 0, 0

    cdef spt_status fail_with(self, object exception) noexcept:
        self.exception = exception
        # The engine may find another way round a limit.
        return spti_fail(&self.job, SPT_ERROR_LIMIT if isinstance(exception, LimitError) else SPT_CANCELLED, RAISED)

    cdef object error_for(self, spt_status status):
        cdef bint is_in_source = self.job.details.is_in_source
        # What cannot be laid out is the source's data, whichever step met it.
        path = self.source_path if is_in_source or status == SPT_ERROR_LAYOUT else None
        if path is None and not is_in_source:
            path = self.path
        message = failure_message(&self.job)
        if is_in_source and self.array_names:
            message = message.with_arrays(self.array_names)
        if status == SPT_ERROR_SYSTEM:
            path = os.fsdecode(<bytes>self.job.details.path) if self.job.details.path else path
            return OSError(self.job.system_error, os.strerror(self.job.system_error), path)
        if status == SPT_CANCELLED:
            return OSError(str(message))
        if status == SPT_ERROR_ARGUMENT:
            return OptionError(message)
        line, column = self.job.error.line or None, self.job.details.column or None
        if status == SPT_ERROR_LAYOUT:
            # A layout's text is mostly one line, whose number says nothing.
            return LayoutError(message, path, None if line == 1 else line, column)
        return (FormatError if status == SPT_ERROR_FORMAT else LimitError)(message, path, line, column)

    cdef int check(self, spt_status status) except -1 nogil:
        return 0 if status == SPT_OK else self.raise_for(status)

    cdef int check_pointer(self, const void* result) except -1:
        return 0 if result else self.raise_for(failure(&self.job))

    cdef int raise_for(self, spt_status status) except -1 with gil:
        error, self.exception = self.exception, None
        is_raised = status == SPT_CANCELLED or strcmp(self.job.error.message, RAISED) == 0
        if error is None or (isinstance(error, Exception) and not is_raised):
            error = self.error_for(status)
        if self.job.details.is_in_source and self.sided_options:
            name_side(error, "source", self.sided_options)
        # Python may handle the exception and go on with this job.
        recover(&self.job, status, status)
        try:
            raise error
        finally:
            error = None  # Its traceback holds this frame.
