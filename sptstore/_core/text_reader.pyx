"""The .mtx and .tns reader: whole, a batch at a time, or in parts that are counted apart and then joined."""

cimport cython
from libc.stdint cimport int64_t
from libc.string cimport memcpy, memset

from formats.options cimport FROM_ONE, FROM_ZERO, MTX, ReadOptions, spti_dialect_name, spti_field_name
from formats.rows.header cimport UNDECLARED, Header
from formats.rows.load cimport spti_load_rows, spti_load_text
from formats.rows.reader cimport Reader, spti_reader_close, spti_reader_open
from formats.rows.tally cimport Tally, spti_tally_finish, spti_tally_join
from sptstore._core.arrays cimport column_views, engine_dtype, numpy_dtype
from sptstore._core.call cimport Call
from sptstore._core.tensor cimport wrap_tensor
from sptstore._core.text cimport Channel, comment_text, dialect_named, field_named, format_named, symmetry_named
from sptstore.engine.base cimport spt_status
from sptstore.engine.base.job cimport failure
from sptstore.engine.base.stream cimport contents
from sptstore.engine.base.text cimport Span
from sptstore.engine.model cimport tensor as engine
from sptstore.engine.model.entries cimport Entries, release_entries
from sptstore.engine.ops.symmetry cimport GENERAL, spti_symmetry_name

import math

from sptstore._core.shapes import as_shape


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
    cdef bint is_finished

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
        if self.is_finished:
            shape = tuple([self.reader.tally.shape[dimension] for dimension in range(header.ndim)])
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

    @property
    def declared_rows(self):
        return None if self.reader.header.count == UNDECLARED else self.reader.header.count

    @property
    def is_array(self):
        return self.reader.header.is_array

    @property
    def base(self):
        """What is subtracted from each index, before any `shift`."""
        return self.reader.header.rows.base

    @property
    def guesses_base(self):
        return not self.reader.header.base

    @property
    def shift(self):
        """1 once an index 0 has shown that the file counts from 0."""
        return int(self.reader.tally.first_zero_line != 0)

    @property
    def ended(self):
        return self.reader.ended

    def assume_base_one(self):
        self.reader.header.base = self.reader.header.base or FROM_ONE

    def read(self, int64_t rows):
        """The next rows as columns: at most `rows` of them, or one chunk's."""
        cdef Entries entries
        cdef spt_status status
        with nogil:
            status = spti_load_rows(self.reader, rows, &entries)
        try:
            self.channel.call.check(status)
            return column_views(&entries)
        finally:
            release_entries(&entries)

    def finish(self):
        """The checks that need every row. They also settle the shape."""
        self.channel.call.check(spti_tally_finish(self.reader.job, &self.reader.tally, &self.reader.header))
        self.is_finished = True

    @property
    def head_lines(self):
        """The lines that were read for the header. The last few may be rows."""
        return self.reader.prelude.lines_read

    def skip_head(self):
        """Leave out those rows, and count lines from the one after them."""
        self.reader.prelude.taken, self.reader.prelude.lines_read = self.reader.prelude.held, 0

    @property
    def lines_counted(self):
        return self.reader.tally.lines

    def tally(self):
        return (<const char*>&self.reader.tally)[:sizeof(Tally)]

    def join(self, bytes tally not None):
        """Count in the next part of the file, from the `tally` of the reader that read it."""
        cdef Tally later
        if len(tally) != sizeof(Tally):
            raise ValueError("a worker runs another version of sptstore")
        memcpy(&later, <const char*>tally, sizeof(Tally))
        self.channel.call.check(spti_tally_join(self.reader.job, &self.reader.tally, &self.reader.header, &later))
