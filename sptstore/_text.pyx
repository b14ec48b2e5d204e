"""The .mtx and .tns reader and the text writers, over a descriptor or a Python function."""

cimport cython
from cpython.buffer cimport PyBUF_WRITE
from cpython.memoryview cimport PyMemoryView_FromMemory
from libc.stdint cimport int64_t
from libc.string cimport memset

from formats.detect cimport spti_detect_format, spti_format_of_name, spti_format_suffixes
from formats.header cimport UNDECLARED, Header
from formats.load cimport spti_load_text
from formats.mlir cimport spti_write_mlir
from formats.options cimport (
    FROM_ONE, FROM_ZERO, MLIR_TEXT, MTX, UNSTATED_FORMAT, Dialect, Field, Format, ReadOptions, WriteOptions,
    spti_dialect_name, spti_dialect_named, spti_field_name, spti_field_named, spti_symmetry_named,
)
from formats.reader cimport Reader, spti_reader_close, spti_reader_open
from formats.stream cimport contents
from formats.writer cimport spti_write_text
from sptstore._arrays cimport engine_dtype, numpy_dtype
from sptstore._tensor cimport Tensor, wrap_tensor
from sptstore.engine cimport tensor as engine
from sptstore.engine.base cimport spt_status
from sptstore.engine.job cimport failure
from sptstore.engine.symmetry cimport GENERAL, Symmetry, spti_symmetry_name
from sptstore.engine.text cimport span_between, span_length, span_of

import math

from sptstore._shapes import as_shape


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
    return <Format>FORMAT_NAMES.index(name) if name in FORMAT_NAMES else UNSTATED_FORMAT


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


cdef ReadOptions read_options(reading, suffix, bint keeps_comment) except *:
    cdef ReadOptions options
    cdef int dimension
    memset(&options, 0, sizeof(options))
    options.format, options.suffix = format_named(reading.format), format_named(suffix)
    options.field, options.symmetry = field_named(reading.field), symmetry_named(reading.symmetry)
    options.dialect, options.keeps_comment = dialect_named(reading.dialect), keeps_comment
    if reading.index_base is not None:
        if reading.index_base not in (0, 1):
            raise ValueError(f"`index_base` is 0 or 1, not {reading.index_base!r}")
        options.base = FROM_ONE if reading.index_base else FROM_ZERO
    if reading.dtype is not None:
        options.dtype = engine_dtype(reading.dtype)
    if reading.shape is not None:
        shape = as_shape(reading.shape)
        options.has_shape, options.ndim = True, len(shape)
        for dimension in range(options.ndim):
            options.shape[dimension] = shape[dimension]
    return options


@cython.final
cdef class TextReader:
    """Reads a file's header at once, and its entries on request. `endpoint` is a descriptor or a `readinto`."""

    cdef Reader* reader
    cdef Channel channel

    def __cinit__(self, Call call not None, endpoint, size, reading, suffix, keeps_comment):
        cdef ReadOptions options = read_options(reading, suffix, keeps_comment)
        self.channel = Channel(call, endpoint, size)
        with nogil:
            self.reader = spti_reader_open(&call.job, self.channel.stream, &options)
        if self.reader == NULL:
            call.check(failure(&call.job))

    def __dealloc__(self):
        spti_reader_close(self.reader)

    @property
    def ndim(self):
        return self.reader.header.ndim

    def facts(self):
        """What the header tells, under the names of `TensorInfo`."""
        cdef const Header* header = &self.reader.header
        cdef Span comment = contents(&self.reader.prelude.comment)
        cdef bint is_mtx = header.rows.format == MTX
        shape = tuple([header.sizes[dimension] for dimension in range(header.ndim)]) if header.has_sizes else None
        if header.is_array or header.ndim == 0:
            count = math.prod(shape or ())
        else:
            count = header.count if header.count != UNDECLARED and header.symmetry == GENERAL else None
        return {
            "format": "mtx" if is_mtx else "tns",
            "shape": shape,
            "dtype": numpy_dtype(header.rows.dtype),
            "number_of_entries": count,
            "layout": "dense" if header.is_array else "coo_unordered",
            "comment": comment_text(comment),
            "dialect": None if is_mtx else spti_dialect_name(header.dialect).decode(),
            "field": spti_field_name(header.rows.field).decode() if is_mtx else None,
            "symmetry": spti_symmetry_name(header.symmetry).decode() if is_mtx else None,
        }

    def load(self):
        cdef engine.Tensor* result = NULL
        cdef spt_status status
        with nogil:
            status = spti_load_text(self.reader, &result)
        self.channel.call.check(status)
        return wrap_tensor(result)


cdef Span span_of_bytes(bytes text):
    if text is None:
        return span_between(NULL, NULL)
    return span_between(text, <const char*>text + len(text))


cdef bytes encoded(str text):
    return None if text is None else text.encode("utf-8", "surrogateescape")


cdef str decoded(Span text):
    return text.start[:span_length(text)].decode("utf-8", "surrogateescape") if span_length(text) else ""


cdef object comment_text(Span lines):
    return decoded(lines)[:-1] or None


def write_text(Call call not None, endpoint, Tensor tensor not None, writing, source):
    """Write to a descriptor or a `write`. `source` is the `TensorInfo` of a conversion's source, or None."""
    cdef Channel channel = Channel(call, endpoint, 0)
    cdef WriteOptions options
    cdef spt_status status
    comment, source_comment, key = encoded(writing.comment), encoded(source and source.comment), encoded(writing.key)
    cdef Span name = span_of_bytes(key)
    options.format, options.dialect = format_named(writing.format), dialect_named(writing.dialect)
    options.field, options.source_field = field_named(writing.field), field_named(source and source.field)
    options.symmetry = symmetry_named(writing.symmetry)
    options.source_symmetry = symmetry_named(source and source.symmetry)
    options.comment, options.source_comment = span_of_bytes(comment), span_of_bytes(source_comment)
    with nogil:
        if options.format == MLIR_TEXT:
            status = spti_write_mlir(&call.job, tensor.handle, &options, name, &channel.stream)
        else:
            status = spti_write_text(&call.job, tensor.handle, &options, &channel.stream)
    call.check(status)
