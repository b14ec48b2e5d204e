from libc.string cimport memset

from formats.mlir.element cimport is_widened, value_dtype, value_size
from sptstore.engine.base cimport SPT_INT64, SPT_NO_DTYPE, SPT_OK, SPT_UINT8, fetch_add, saturated_product
from sptstore.engine.base.array cimport release_array, spti_array_copy, spti_array_new, spti_array_resize
from sptstore.engine.base.job cimport failure, spti_require_memory
from sptstore.engine.base.memory cimport Buffer, spti_buffer_release
from sptstore.engine.base.stream cimport spti_bytes_append
from sptstore.engine.base.text cimport Text, clear_text, span_of, spti_append
from sptstore.engine.model.encoding cimport spti_encoding_print
from sptstore.engine.model.entries cimport filled
from sptstore.engine.model.layout cimport INDEX_WIDTH


cdef extern void spti_literal_release(Literal* literal) noexcept nogil:
    spti_buffer_release(literal.element_name.buffer)
    spti_buffer_release(literal.attributes.buffer)
    spti_buffer_release(literal.strings.buffer)
    release_array(&literal.indices)
    release_array(&literal.values)
    memset(literal, 0, sizeof(Literal))


cdef void add_reference(Buffer* buffer) noexcept nogil:
    if buffer:
        fetch_add(&buffer.references, 1)


cdef extern void spti_literal_share(const Literal* literal, Literal* copy) noexcept nogil:
    copy[0] = literal[0]
    add_reference(copy.element_name.buffer)
    add_reference(copy.attributes.buffer)
    add_reference(copy.strings.buffer)
    add_reference(copy.indices.buffer)
    add_reference(copy.values.buffer)


cdef extern const char* spti_container_name(Container container) noexcept nogil:
    if container == TENSOR:
        return "tensor"
    return <const char*>"vector" if container == VECTOR else <const char*>"memref"


cdef extern spt_status spti_literal_new_values(Job* job, Literal* literal, int64_t length) noexcept nogil:
    cdef int size = value_size(&literal.element)
    cdef Array* values = &literal.values
    if spti_require_memory(job, saturated_product(length, size), "the values") or spti_array_new(
        job, values, SPT_UINT8, 0
    ):
        return failure(job)
    values.size = values.stride = size
    values.dtype = SPT_NO_DTYPE if is_widened(&literal.element) else value_dtype(&literal.element)
    return spti_array_resize(job, values, length)


cdef extern spt_status spti_literal_set_indices(Job* job, Literal* literal, const Entries* entries) noexcept nogil:
    cdef int64_t length = saturated_product(entries.count, literal.ndim)
    cdef Array source, target
    cdef int dimension
    literal.count = entries.count
    if spti_require_memory(job, saturated_product(length, 8), "the indices") or spti_array_new(
        job, &literal.indices, SPT_INT64, length
    ):
        return failure(job)
    for dimension in range(literal.ndim):
        source, target = filled(entries, dimension), index_column(literal, dimension)
        if spti_array_copy(job, &target, &source):
            return failure(job)
    return SPT_OK


cdef extern spt_status spti_literal_set_layout(Job* job, Literal* literal, const Layout* layout) noexcept nogil:
    cdef Text text
    if layout.levels == 0:
        return SPT_OK  # MLIR has no encoding of rank 0
    literal.has_layout, literal.layout = True, layout[0]
    literal.layout.pos_width = max(layout.pos_width, <int>INDEX_WIDTH)
    literal.layout.crd_width = max(layout.crd_width, <int>INDEX_WIDTH)
    clear_text(&text)
    spti_append(&text, ", ")
    spti_encoding_print(&text, layout)
    return spti_bytes_append(job, &literal.attributes, span_of(text.data))
