"""The engine's registry of formats, its options, and opening a file with them."""

from collections import namedtuple

cimport cython
from cpython.buffer cimport PyBUF_WRITE
from cpython.memoryview cimport PyMemoryView_FromMemory
from libc.stdint cimport int64_t
from libc.string cimport memset

from formats.front.containers cimport spti_container_of, spti_without_compression
from formats.front.file_format cimport FileFormat, is_written
from formats.front.members cimport CANDIDATE, CHOSEN, spti_key_in_member, spti_member_rank
from formats.front.opening cimport spti_open_file
from formats.front.option_check cimport Member, spti_check_options, spti_members
from formats.front.registry cimport (
    spti_check_format_options, spti_detect_format, spti_format, spti_format_of_name, spti_takes_option,
)
from formats.spt.input cimport BY_CALLBACK, spti_refuse_cut
from sptstore._core.arrays cimport engine_dtype
from sptstore._core.handles cimport copy_extents
from sptstore._core.io.files cimport EngineFile
from sptstore._core.spans cimport decoded, encoded, span_of_bytes
from sptstore.engine.base cimport SPT_FROM_ONE, SPT_FROM_ZERO, SPT_OK, spt_options, spt_status
from sptstore.engine.base.job cimport Job, take_failure
from sptstore.engine.base.text cimport Span, span_between

Format = namedtuple(
    "Format",
    "name title adapter is_text is_lazy is_folder is_written keeps_layout has_keys takes_labels takes_literals")


cdef object described(FormatNumber number):
    cdef FileFormat row = spti_format(number)
    if row.name == NULL:
        return None
    return Format(
        row.name.decode(), row.title.decode(), row.adapter.decode() if row.adapter else None, row.is_text, row.is_lazy,
        row.is_folder, is_written(&row), row.keeps_layout, spti_takes_option(&row, "key", False),
        spti_takes_option(&row, "labels", True), spti_takes_option(&row, "element_type", True))


cdef list ROWS = [None]  # by number
while (format := described(len(ROWS))) is not None:
    ROWS.append(format)
FORMATS = {format.name: format for format in ROWS[1:]}

# The members of spt_options, by the names of their options.
cdef dict MEMBERS = {}
while spti_members[len(MEMBERS)].name:
    MEMBERS[spti_members[len(MEMBERS)].name.decode()] = len(MEMBERS)


@cython.final
cdef class Channel:
    def __cinit__(self, Call call, endpoint, int64_t size):
        self.call, self.function, self.stream.size = call, endpoint, size
        if callable(endpoint):
            self.stream.transfer, self.stream.context = transfer, <void*>self
        elif isinstance(endpoint, int):
            self.stream.descriptor = endpoint
        else:
            self.reader = OffsetReader(read=read_by_offset, context=<void*>self)
            self.stream.descriptor, self.stream.context = BY_CALLBACK, &self.reader


cdef int64_t transfer(void* context, char* data, int64_t size) noexcept with gil:
    cdef Channel channel = <Channel>context
    try:
        with PyMemoryView_FromMemory(data, size, PyBUF_WRITE) as memory:
            return max(channel.function(memory), -1)
    except BaseException as exception:
        channel.call.exception = exception
        return -1


cdef spt_status read_by_offset(void* context, Job* job, int64_t offset, char* data, int64_t size) noexcept with gil:
    cdef Channel channel = <Channel>context
    try:
        found = channel.function.bytes_at(offset, size)
        if len(found) != size:
            return spti_refuse_cut(job)
        if data:
            PyMemoryView_FromMemory(data, size, PyBUF_WRITE)[:] = found
        return SPT_OK
    except BaseException as exception:
        # A lazy file serves other calls than the one that opened it, and `job` may be a worker's.
        (<Call>job.context).fail_with(exception)
        return take_failure(job, &(<Call>job.context).job)


cdef const char* kept_text(EngineOptions options, value) except NULL:
    options.texts.append(encoded(str(value)))
    return <bytes>options.texts[-1]


cdef int set_member(EngineOptions options, spt_options* given, str name, value) except -1:
    cdef const Member* member = &spti_members[<int>MEMBERS[name]]
    cdef char* place = <char*>given + member.offset
    if name == "shape":
        copy_extents(value, options.shape)
        given.shape, given.ndim = options.shape, len(value)
    elif name == "dtype":
        given.dtype = engine_dtype(value)
    elif name == "index_base":
        given.index_base = SPT_FROM_ONE if value else SPT_FROM_ZERO
    elif member.is_text:
        if isinstance(value, (tuple, list)):
            value = ",".join([item or "" for item in value])
        (<const char**>place)[0] = kept_text(options, value)
    else:
        (<int*>place)[0] = (not value) if member.is_negated else value
    return 0


@cython.final
cdef class EngineOptions:
    """Reading or writing options, put into an `spt_options` and checked as a C caller's are."""

    def __cinit__(self, dict options not None):
        cdef Call call = Call()
        cdef spt_options given
        memset(&given, 0, sizeof(given))
        self.texts, others = [], []
        for name, value in options.items():
            if value is not None and name in MEMBERS:
                set_member(self, &given, name, value)
            elif value is not None:
                others.append(name)
        call.check(spti_check_options(&call.job, &given, &self.value))
        self.value.python_options = kept_text(self, " ".join(others))
        self.value.lists_all = options.get("every_key", False)
        self.value.keeps_comment = options.get("wants_comment", False)
        self.value.is_streamed = options.get("is_streamed", False)
        # Unlike C's, Python's texts may hold a NUL.
        for text in self.texts:
            if given.comment == <const char*>text:
                self.value.comment = span_of_bytes(text)
            elif given.key == <const char*>text:
                self.value.key = span_of_bytes(text)
            elif b"\0" in text:
                raise ValueError("embedded null byte")

    def check_reading(self, format, path):
        """Refuse the options that a format does not take for reading."""
        cdef Call call = Call(path=path)
        cdef FileFormat row = spti_format(format_number(format))
        call.check(spti_check_format_options(&call.job, &self.value, &row, False))


def format_of_name(name, bint for_writing=False):
    """The format that a file's name suggests, or None."""
    text = encoded(name or "")
    return ROWS[spti_format_of_name(span_of_bytes(text), for_writing)]


def detect_format(bytes head not None, name):
    """The format of a file with these first bytes and this name."""
    text = encoded(name or "")
    return ROWS[spti_detect_format(span_of_bytes(head), NULL, spti_format_of_name(span_of_bytes(text), False))]


def container_of(bytes head not None):
    """The compression or the kind of archive that a file's first bytes show, as its suffix, or None."""
    cdef const char* kind = spti_container_of(span_of_bytes(head))
    return kind.decode() if kind else None


CANDIDATE_MEMBER, CHOSEN_MEMBER = <int>CANDIDATE, <int>CHOSEN


def member_rank(name, key=None):
    """How likely a container's member is the tensor that is wanted, from 0 to CHOSEN_MEMBER."""
    text, wanted = encoded(name), encoded(key or "")
    cdef Span given = span_between(NULL, NULL) if key is None else span_of_bytes(wanted)
    return <int>spti_member_rank(span_of_bytes(text), given)


def key_in_member(name, key):
    """The rest of a key after the member that it chooses, or None."""
    text, wanted = encoded(name), encoded(key)
    cdef Span rest = spti_key_in_member(span_of_bytes(text), span_of_bytes(wanted))
    return decoded(rest) if rest.start else None


def compression_of_name(name):
    """The compression that a file's name ends with, as its suffix in lower case, or None."""
    text = encoded(name or "")
    cdef const char* stem_end = spti_without_compression(span_of_bytes(text)).end
    return decoded(span_between(stem_end, span_of_bytes(text).end))[1:].lower() or None


def open_file(Call call not None, endpoint, size, dict reading not None, name):
    """Read the header of a native format from a descriptor, a `readinto` or an object with `bytes_at`."""
    cdef EngineFile file = EngineFile.__new__(EngineFile)
    cdef Channel channel = Channel(call, endpoint, size)
    cdef EngineOptions options = EngineOptions(reading)
    text = encoded(name or "")
    options.value.suffix = spti_format_of_name(span_of_bytes(text), False)
    file.owner = channel, options
    with nogil:
        file.handle = spti_open_file(&call.job, channel.stream, &options.value)
    call.check_pointer(file.handle)
    return file
