"""MLIR text with its constants found, over a descriptor or a Python function."""

import math

cimport cython
from libc.stdint cimport int64_t
from libc.string cimport memset

from formats.mlir.definitions cimport definition_count
from formats.mlir.element cimport UNSUPPORTED, value_dtype
from formats.mlir.file cimport spti_mlir_comment, spti_mlir_open
from formats.mlir.literal cimport DENSE_LITERAL, Literal, spti_literal_release
from formats.mlir.literal_tensor cimport spti_literal_layout, spti_literal_to_tensor
from formats.mlir.module cimport spti_module_close, spti_module_key, spti_module_pick, spti_module_read
from formats.mlir.module cimport Module as EngineModule
from sptstore._core.arrays cimport engine_dtype, numpy_dtype
from sptstore._core.call cimport Call
from sptstore._core.layout cimport duplicates_policy, wrap_layout
from sptstore._core.spans cimport decoded, encoded, span_of_bytes
from sptstore._core.tensor cimport wrap_tensor
from sptstore._core.text cimport Channel, comment_text
from sptstore.engine.base cimport SPT_NO_DTYPE, SPT_OK, spt_dtype, spt_status
from sptstore.engine.base.memory cimport spti_buffer_release
from sptstore.engine.base.stream cimport Bytes, contents
from sptstore.engine.build.duplicates cimport Duplicates
from sptstore.engine.model.layout cimport Layout
from sptstore.engine.model.layout_names cimport COO_UNORDERED, DENSE, spti_family_layout
from sptstore.engine.model.tensor cimport Tensor


@cython.final
cdef class Module:
    """Reads all of the text at once. A constant is known by its number."""

    cdef EngineModule module
    cdef Call call
    cdef Bytes scratch

    def __cinit__(self, Call call not None, endpoint, size):
        cdef Channel channel = Channel(call, endpoint, size)
        cdef spt_status status
        self.call = call
        with nogil:
            status = spti_mlir_open(&call.job, &channel.stream, &self.module)
        call.check(status)

    def __dealloc__(self):
        spti_module_close(&self.module)
        spti_buffer_release(self.scratch.buffer)

    def __len__(self):
        return definition_count(&self.module.constants)

    def pick(self, str key):
        cdef int64_t number = 0
        name = encoded(key)
        self.call.check(spti_module_pick(&self.call.job, &self.module, span_of_bytes(name), &number))
        return number

    def comment(self):
        self.scratch.length = 0
        self.call.check(spti_mlir_comment(&self.call.job, &self.module, &self.scratch))
        return comment_text(contents(&self.scratch))

    def facts(self, int64_t number, dtype):
        """What a constant's type tells, under the names of `TensorInfo`."""
        cdef spt_dtype code = SPT_NO_DTYPE if dtype is None else engine_dtype(dtype)
        cdef Literal literal
        cdef Layout layout
        memset(&literal, 0, sizeof(literal))
        self.scratch.length = 0
        try:
            self.call.check(spti_module_key(&self.call.job, &self.module, number, &self.scratch))
            self.call.check(spti_module_read(&self.call.job, &self.module, number, False, &literal))
            spti_literal_layout(&literal, &layout)
            shape = tuple([literal.shape[dimension] for dimension in range(literal.ndim)])
            if code == SPT_NO_DTYPE and literal.element.kind != UNSUPPORTED:
                code = value_dtype(&literal.element)
            is_array = literal.kind == DENSE_LITERAL and not literal.has_layout
            return {
                "key": decoded(contents(&self.scratch)) or None,
                "shape": shape,
                "dtype": numpy_dtype(code) if code else None,
                "number_of_entries": math.prod(shape) if is_array else None,
                "layout": wrap_layout(&layout),
            }
        finally:
            spti_literal_release(&literal)

    def load(self, int64_t number, dtype, bint in_own_layout, duplicates):
        cdef Duplicates policy = duplicates_policy(duplicates)
        cdef spt_dtype code = SPT_NO_DTYPE if dtype is None else engine_dtype(dtype)
        cdef Tensor* result = NULL
        cdef Literal literal
        cdef Layout layout
        cdef spt_status status
        memset(&literal, 0, sizeof(literal))
        with nogil:
            status = spti_module_read(&self.call.job, &self.module, number, True, &literal)
            if status == SPT_OK:
                if in_own_layout:
                    spti_literal_layout(&literal, &layout)
                else:
                    spti_family_layout(&layout, DENSE if literal.kind == DENSE_LITERAL else COO_UNORDERED, literal.ndim)
                status = spti_literal_to_tensor(&self.call.job, &literal, code, &layout, policy, &result)
            spti_literal_release(&literal)
        self.call.check(status)
        return wrap_tensor(result)
