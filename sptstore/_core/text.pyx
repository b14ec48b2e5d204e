"""The text writers, and what they share with the readers: streams and the names of options."""

cimport cython
from cpython.buffer cimport PyBUF_WRITE
from cpython.memoryview cimport PyMemoryView_FromMemory
from libc.stdint cimport int64_t

from formats.detect cimport spti_detect_format, spti_format_of_name, spti_format_suffixes
from formats.mlir.file cimport spti_write_mlir
from formats.options cimport (
    MLIR_TEXT, UNSTATED_FORMAT, WriteOptions, spti_dialect_named, spti_field_named, spti_symmetry_named,
)
from formats.rows.writer cimport Whole, spti_write_text, spti_write_text_piece
from sptstore._core.tensor cimport Tensor
from sptstore.engine.base cimport spt_status
from sptstore.engine.base.text cimport span_of


cdef tuple FORMAT_NAMES = ("", "mtx", "tns", "mlir")  # by Format


@cython.final
cdef class Channel:
    def __cinit__(self, Call call, endpoint, int64_t size):
        self.call, self.function, self.stream.size = call, endpoint, size
        if callable(endpoint):
            self.stream.transfer, self.stream.context = transfer, <void*>self
        else:
            self.stream.descriptor = endpoint


cdef int64_t call_function(Channel channel, char* data, int64_t size) noexcept:
    try:
        with PyMemoryView_FromMemory(data, size, PyBUF_WRITE) as memory:
            return channel.function(memory)
    except BaseException as exception:
        channel.call.exception = exception
        return -1


cdef int64_t transfer(void* channel, char* data, int64_t size) noexcept nogil:
    with gil:
        return call_function(<Channel>channel, data, size)


cdef int require_known(int code, name, str option, str choices) except -1:
    if name is not None and code == 0:
        raise ValueError(f"`{option}` is {choices}, not {name!r}")
    return code


cdef Format format_named(name):
    return <Format><int>FORMAT_NAMES.index(name) if name in FORMAT_NAMES else UNSTATED_FORMAT


def text_suffixes(str format not None, bint for_writing):
    return tuple(spti_format_suffixes(format_named(format), for_writing).decode().split())


def format_of_suffix(str suffix not None, bint for_writing):
    """The text format that a suffix stands for, or ""."""
    text = suffix.encode(errors="replace")
    return FORMAT_NAMES[spti_format_of_name(span_of_bytes(text), for_writing)]


def detect_format(bytes head not None, suggested):
    """The text format of a file that starts with `head`, and whose name suggests a format or ""."""
    return FORMAT_NAMES[spti_detect_format(span_of_bytes(head), format_named(suggested))]


cdef Field field_named(name) except *:
    return <Field>require_known(
        spti_field_named(span_of(str(name).encode())), name, "field",
        "real, integer, unsigned-integer, complex or pattern")


cdef Symmetry symmetry_named(name) except *:
    return <Symmetry>require_known(
        spti_symmetry_named(span_of(str(name).encode())), name, "symmetry",
        "general, symmetric, skew-symmetric or hermitian")


cdef Dialect dialect_named(name) except *:
    return <Dialect>require_known(
        spti_dialect_named(span_of(str(name).encode())), name, "dialect", "frostt, mlir, parti or sptensor")


cdef object comment_text(Span lines):
    return decoded(lines)[:-1] or None


# The spans point into `texts`, which the caller keeps.
cdef WriteOptions write_options(writing, source, list texts) except *:
    cdef WriteOptions options
    texts[:] = encoded(writing.comment), encoded(source and source.comment), encoded(writing.key)
    options.format, options.dialect = format_named(writing.format), dialect_named(writing.dialect)
    options.field, options.source_field = field_named(writing.field), field_named(source and source.field)
    options.symmetry = symmetry_named(writing.symmetry)
    options.source_symmetry = symmetry_named(source and source.symmetry)
    options.comment, options.source_comment = span_of_bytes(texts[0]), span_of_bytes(texts[1])
    return options


def check_writing(writing):
    """Refuse an unknown field, symmetry or dialect."""
    write_options(writing, None, [])


def write_text(Call call not None, endpoint, Tensor tensor not None, writing, source):
    """Write to a descriptor or a `write`. `source` is the `TensorInfo` of a conversion's source, or None."""
    cdef Channel channel = Channel(call, endpoint, 0)
    cdef list texts = []
    cdef WriteOptions options = write_options(writing, source, texts)
    cdef Span name = span_of_bytes(texts[2])
    cdef spt_status status
    with nogil:
        if options.format == MLIR_TEXT:
            status = spti_write_mlir(&call.job, tensor.handle, &options, name, &channel.stream)
        else:
            status = spti_write_text(&call.job, tensor.handle, &options, &channel.stream)
    call.check(status)


@cython.final
cdef class PieceWriter:
    """Writes .mtx or .tns from pieces of a tensor, which together have `rows` rows."""

    cdef Channel channel
    cdef WriteOptions options
    cdef list texts
    cdef Whole whole

    def __cinit__(self, Call call not None, endpoint, writing, source, int64_t rows, bint is_array):
        self.channel, self.texts = Channel(call, endpoint, 0), []
        self.options = write_options(writing, source, self.texts)
        self.whole.rows, self.whole.is_array = rows, is_array

    def write(self, Tensor piece not None):
        cdef spt_status status
        with nogil:
            status = spti_write_text_piece(
                &self.channel.call.job, piece.handle, &self.options, &self.whole, &self.channel.stream)
        self.channel.call.check(status)
