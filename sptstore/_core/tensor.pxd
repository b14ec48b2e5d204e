# The Tensor class: a handle on an engine tensor.

cimport cython

from formats.mlir cimport literal as mlir
from sptstore.engine.model cimport tensor as engine
from sptstore.engine.model.level cimport Level


@cython.final
cdef class Tensor:
    cdef engine.Tensor* handle
    cdef object __weakref__

    cdef const Level* level(self, object number) except NULL


# Takes over the reference.
cdef Tensor wrap_tensor(engine.Tensor* handle)
cdef const mlir.Literal* engine_literal(object literal) except NULL
cpdef Tensor repack(Tensor tensor, object layout, object index_width, object duplicates, object call)
