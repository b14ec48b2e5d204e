# .mlir files, and tensors as MLIR text.

from formats.mlir.module cimport Module
from formats.options cimport WriteOptions
from sptstore.engine.base cimport spt_status
from sptstore.engine.base.job cimport Job
from sptstore.engine.base.stream cimport Bytes, Stream
from sptstore.engine.base.text cimport Span
from sptstore.engine.model.tensor cimport Tensor


# Reads the whole stream and scans it; spti_module_scan does the same for text in memory.
cdef extern spt_status spti_mlir_open(Job* job, Stream* stream, Module* module) noexcept nogil
# Appends the comment at the top of the text, each line ended.
cdef extern spt_status spti_mlir_comment(Job* job, const Module* module, Bytes* comment) noexcept nogil
# Whether the text is one constant and nothing else but comments, as `spti_write_mlir` writes it.
cdef extern bint spti_mlir_is_one_constant(const Module* module) noexcept nogil
# Writes `#key = <literal>`, with the encoding unless the layout is `dense`. A `key` that starts at NULL is
# "tensor". Whatever cannot be written is refused before the first byte.
cdef extern spt_status spti_write_mlir(
    Job* job, const Tensor* tensor, const WriteOptions* options, Span key, Stream* stream) noexcept nogil
