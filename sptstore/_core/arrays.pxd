# Between NumPy's arrays and the engine's.

from sptstore._core.call cimport Call
from sptstore.engine.base cimport spt_dtype
from sptstore.engine.base.array cimport Array
from sptstore.engine.model.entries cimport Entries


cdef spt_dtype engine_dtype(object dtype) except *
cdef object numpy_dtype(spt_dtype dtype)
# The first axis of a NumPy array, which the caller keeps alive. Its other axes are opaque and contiguous.
cdef Array borrow(object array, spt_dtype dtype) except *
# A flat NumPy array of numbers, with a reference that keeps it alive.
cdef Array adopt(Call call, object array) except *
# Borrows the columns that `inputs.as_columns` gives.
cdef int borrow_entries(list columns, Entries* entries) except -1
# A NumPy view that holds its own reference to the array's buffer.
cdef object view(const Array* array, bint writable)
# A writable view of each of the entries' columns.
cdef list column_views(const Entries* entries)
