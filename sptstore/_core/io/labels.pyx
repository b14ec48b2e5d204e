"""The engine's labels, to and from lists of names."""

cimport cython
from libc.stdint cimport UINT32_MAX, int64_t
from libc.string cimport memset

from formats.front.conversion cimport spti_rearrange_labels
from formats.front.labels cimport (
    NAMES_AT_ONCE, NameBatch, NameCursor, spti_labels_add, spti_labels_release, spti_put_names, spti_take_names,
)
from formats.front.tensor_file cimport as_source_error
from sptstore._core.call cimport Call
from sptstore._core.io.files cimport EngineFile
from sptstore._core.io.flows cimport bounds_of, budget_of
from sptstore._core.selection cimport Selection, engine_selection
from sptstore._core.spans cimport decoded, span_of_bytes
from sptstore.engine.base cimport SPT_MAX_RANK, spt_status
from sptstore.engine.base.job cimport spti_check_source
from sptstore.engine.base.memory cimport spti_buffer_release
from sptstore.engine.base.stream cimport Bytes, contents, spti_bytes_append
from sptstore.engine.base.text cimport span_between
from sptstore.engine.stream.budget cimport Budget

from sptstore._core.errors import LimitError
from sptstore._core.shapes import as_permutation


@cython.final
cdef class NameReader:
    cdef EngineLabels labels
    cdef Call call
    cdef NameCursor cursor
    cdef NameBatch batch

    def __dealloc__(self):
        spti_buffer_release(self.batch.text.buffer)

    def __iter__(self):
        return self

    def __next__(self):
        cdef int i
        if self.cursor.count == 0:
            raise StopIteration
        cdef spt_status status = spti_take_names(&self.call.job, &self.labels.value, &self.cursor, &self.batch)
        self.call.check(spti_check_source(&self.call.job, status))
        cdef const char* name = contents(&self.batch.text).start
        names = []
        for i in range(self.batch.count):
            names.append(decoded(span_between(name, name + self.batch.lengths[i])))
            name += self.batch.lengths[i]
        return names


@cython.final
cdef class EngineLabels:
    def __dealloc__(self):
        if not self.is_borrowed:
            spti_labels_release(&self.value)

    def close(self):
        if not self.is_borrowed:
            spti_labels_release(&self.value)
        memset(&self.value, 0, sizeof(Labels))

    cdef void borrow(self, const Labels* labels) noexcept:
        self.value, self.is_borrowed = labels[0], True

    def rearranged(self, work, int ndim, Selection selection, axes):
        """The labels of the part that `selection` takes, in the order of `axes`. Either may be None."""
        cdef EngineLabels out = EngineLabels()
        cdef int order[SPT_MAX_RANK]
        for dimension, axis in enumerate(range(ndim) if axes is None else as_permutation(axes, ndim)):
            order[<int>dimension] = axis
        work.callback(out.close)
        (<Call>work.call).check(spti_rearrange_labels(
            budget_of(work), &self.value, ndim, engine_selection(selection), order, NULL, &out.value))
        return out

    def add_title(self, int dimension, str title not None):
        """Append a column without its names."""
        cdef Call call = Call()
        cdef bytes text = title.encode()
        cdef NameCursor cursor
        call.check(spti_labels_add(&call.job, NULL, &self.value, dimension, span_of_bytes(text), 0, &cursor))

    def columns(self):
        """The dimension, the title and the length of each."""
        return [
            (column.dimension, decoded(contents(&column.title)), column.names.count)
            for column in self.value.columns[:self.value.count]]

    def batches(self, int number, path, stamp):
        """The names of a column, from the file that has this path and `Stamp`."""
        if not 0 <= number < self.value.count:
            raise IndexError(number)
        cdef NameReader reader = NameReader.__new__(NameReader)
        reader.labels, reader.call, reader.cursor = self, Call(1), self.value.columns[number].names
        reader.call.path = reader.call.source_path = path
        reader.call.watch(stamp)
        return reader

    def add(self, work, int dimension, str title not None, int64_t length, batches):
        """Append a column. A call in batches keeps on disk what does not fit its limit."""
        cdef Call call = work.call
        cdef const Budget* budget = bounds_of(work)
        cdef bytes text = title.encode()
        cdef NameCursor cursor
        cdef NameBatch batch
        call.check(spti_labels_add(&call.job, budget, &self.value, dimension, span_of_bytes(text), length, &cursor))
        memset(&batch.text, 0, sizeof(Bytes))
        try:
            for names in batches:
                for first in range(0, len(names), NAMES_AT_ONCE):
                    fill(call, &batch, names[first:first + NAMES_AT_ONCE])
                    call.check(spti_put_names(&call.job, budget, &self.value, &cursor, &batch))
        finally:
            spti_buffer_release(batch.text.buffer)
        if cursor.count:
            raise RuntimeError("a column of labels has fewer names than it was said to")


cdef int fill(Call call, NameBatch* batch, list names) except -1:
    cdef bytes text
    batch.count = batch.text.length = 0
    for name in names:
        text = name.encode()
        if len(text) > <int64_t>UINT32_MAX:
            raise LimitError("a label is longer than 4 GiB")
        call.check(spti_bytes_append(&call.job, &batch.text, span_of_bytes(text)))
        batch.lengths[batch.count] = len(text)
        batch.count += 1
    return 0


def labels_in(EngineFile file not None, Call call not None):
    """A stream gives them only once, and before its entries."""
    cdef EngineLabels labels = EngineLabels()
    if file.handle.labels:
        labels.owner = file
        with nogil:
            call.check(as_source_error(&call.job, file.handle.labels(file.handle, &call.job, &labels.value)))
    return labels
