"""Sharing memory between NumPy's arrays and the engine's, through the buffer protocol."""

cimport cython
from cpython.buffer cimport PyBUF_STRIDES, PyBuffer_FillInfo, PyBuffer_Release, PyObject_GetBuffer
from cpython.ref cimport Py_DECREF, Py_INCREF

from sptstore.engine.base cimport SPT_NO_DTYPE
from sptstore.engine.base.array cimport release_array, shared
from sptstore.engine.base.dtypes cimport spti_dtype_name, spti_dtype_named
from sptstore.engine.base.memory cimport spti_buffer_foreign
from sptstore.engine.base.text cimport span_of
from sptstore.engine.model.entries cimport filled

import numpy as np

from sptstore._core.errors import LayoutError


cdef dict engine_dtypes = {}
cdef dict numpy_dtypes = {}


cdef spt_dtype engine_dtype(object dtype) except *:
    if isinstance(dtype, np.dtype) and dtype in engine_dtypes:
        return engine_dtypes[dtype]
    cdef spt_dtype code = spti_dtype_named(span_of(dtype.encode())) if isinstance(dtype, str) else SPT_NO_DTYPE
    if code == SPT_NO_DTYPE:
        dtype = np.dtype(dtype)
        code = spti_dtype_named(span_of(dtype.name.encode()))
        if code == SPT_NO_DTYPE:
            raise LayoutError(f"a tensor cannot hold values of type {dtype}")
        engine_dtypes[dtype] = code
    return code


cdef object numpy_dtype(spt_dtype dtype):
    if dtype not in numpy_dtypes:
        name = spti_dtype_name(dtype).decode()
        if name.startswith(("bfloat", "float8")):
            import ml_dtypes
            numpy_dtypes[dtype] = np.dtype(getattr(ml_dtypes, name))
        else:
            numpy_dtypes[dtype] = np.dtype(name)
    return numpy_dtypes[dtype]


def value_type(dtype):
    """The NumPy type of a tensor's values, from anything that names one."""
    return numpy_dtype(engine_dtype(dtype))


cdef Array borrow(object array, spt_dtype dtype) except *:
    cdef Py_buffer exported
    cdef Array borrowed
    cdef int axis
    # Asking for no format lets NumPy export types that the protocol has no code for.
    PyObject_GetBuffer(array, &exported, PyBUF_STRIDES)
    borrowed.data, borrowed.length, borrowed.stride = <char*>exported.buf, exported.shape[0], exported.strides[0]
    borrowed.size, borrowed.dtype = exported.itemsize, dtype
    borrowed.buffer = NULL
    for axis in range(1, exported.ndim):
        borrowed.size *= exported.shape[axis]
    PyBuffer_Release(&exported)
    return borrowed


cdef void drop_reference(void* owner) noexcept with gil:
    Py_DECREF(<object>owner)


cdef Array adopt(Call call, object array) except *:
    cdef Array adopted = borrow(array, engine_dtype(array.dtype))
    Py_INCREF(array)
    adopted.buffer = spti_buffer_foreign(&call.job, drop_reference, <void*>array)
    call.check_pointer(adopted.buffer)
    return adopted


cdef int borrow_entries(list columns, Entries* entries) except -1:
    entries.rank, entries.count = len(columns) - 1, len(columns[0])
    for number, column in enumerate(columns):
        entries.columns[<int>number] = borrow(column, engine_dtype(column.dtype))
    return 0


cdef list column_views(const Entries* entries):
    cdef Array column
    cdef int number
    views = []
    for number in range(entries.rank + 1):
        column = filled(entries, number)
        column.buffer = entries.columns[number].buffer
        views.append(view(&column, True))
    return views


@cython.final
@cython.internal
cdef class Memory:
    cdef Array array
    cdef bint writable

    def __getbuffer__(self, Py_buffer* exported, int flags):
        cdef Py_ssize_t size = (self.array.length - 1) * self.array.stride + self.array.size if self.array.length else 0
        PyBuffer_FillInfo(exported, self, self.array.data, size, not self.writable, flags)

    def __dealloc__(self):
        release_array(&self.array)


cdef object view(const Array* array, bint writable):
    cdef Memory memory = Memory.__new__(Memory)
    memory.array, memory.writable = shared(array), writable
    return np.ndarray((array.length,), numpy_dtype(array.dtype), memory, 0, (array.stride,))
