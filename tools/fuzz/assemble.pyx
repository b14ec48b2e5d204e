# The input is a layout and a NUL, then numbers of one byte each: the rank, the extents, and for each array its type,
# length and elements. The last byte chooses whether to adopt the arrays, and a layout to convert to.

from libc.stdint cimport int64_t, uint8_t, uint64_t
from libc.stdlib cimport calloc, free
from libc.string cimport memchr, memcpy, memset

from sptstore.abi.call cimport tensor_of
from sptstore.engine.base cimport SPT_BOOL, SPT_OK, spt_array, spt_error, spt_options, spt_release_callback, spt_tensor
from sptstore.engine.base.dtypes cimport spti_dtype_size
from sptstore.engine.base.text cimport Span, span_length
from tools.fuzz.checks cimport (
    chosen_dtype, expect, expect_converts, expect_survives, refused, small_options, span_of_input, spt_assemble,
    spt_entries, spt_tensor_release, take_choice,
)


cdef enum:
    MOST_DIMENSIONS = 8
    MOST_ARRAYS = 4 * MOST_DIMENSIONS + 1
    FIRST_EDGE = 224
    WALKED = 7


cdef struct Arrays:
    int count
    spt_array items[MOST_ARRAYS]
    int releases


# From FIRST_EDGE up, a byte stands for a number beside the edge of an integer type.
cdef int64_t take_number(Span* text) noexcept nogil:
    if text.start == text.end:
        return 0
    cdef int byte = <uint8_t>text.start[0]
    cdef int edge = (byte - FIRST_EDGE) // 4
    text.start += 1
    if byte < FIRST_EDGE:
        return byte
    cdef uint64_t power = <uint64_t>1 << ((8 << edge // 2) - 1)
    return <int64_t>((power << edge % 2) + byte % 4 - 2)


# Allocated at its exact size, so that a sanitizer sees any read past its end.
cdef spt_array take_array(Span* text) noexcept nogil:
    cdef spt_array array
    cdef int64_t i, number
    cdef int kind = <uint8_t>take_number(text)
    array.dtype, array.stride = chosen_dtype(kind), 1 + (kind >= 128)
    array.length = min(<int64_t><uint8_t>take_number(text), span_length(text[0]))
    cdef int size = spti_dtype_size(array.dtype)
    cdef char* data = <char*>calloc(max(array.length * array.stride - array.stride + 1, 0), size)
    for i in range(array.length):
        number = take_number(text)
        if array.dtype == SPT_BOOL:
            number &= 1
        memcpy(data + i * array.stride * size, &number, min(size, 8))
    array.data = data
    return array


cdef void free_arrays(void* owner) noexcept nogil:
    cdef Arrays* arrays = <Arrays*>owner
    cdef int i
    arrays.releases += 1
    for i in range(arrays.count):
        free(<void*>arrays.items[i].data)


cdef void expect_within_shape(const spt_tensor* tensor, int ndim) noexcept nogil:
    cdef int64_t coordinates[WALKED * MOST_DIMENSIONS]
    cdef int64_t i, start = 0, count = 1
    while count:
        expect(spt_entries(tensor, start, WALKED, coordinates, NULL, &count, NULL) == SPT_OK, "it can be walked", NULL)
        for i in range(count * ndim):
            expect(0 <= coordinates[i] < tensor_of(tensor).shape[i % ndim], "entries are within the shape", NULL)
        start += count


cdef public int LLVMFuzzerTestOneInput(const uint8_t* data, size_t size) noexcept nogil:
    cdef Span text = span_of_input(data, size)
    cdef int choice = take_choice(&text)
    cdef int64_t shape[MOST_DIMENSIONS]
    cdef spt_options options = small_options()
    cdef spt_release_callback release = NULL
    cdef spt_tensor* tensor = NULL
    cdef spt_error error
    cdef Arrays arrays
    cdef const char* layout = text.start
    cdef const char* layout_end = <const char*>memchr(layout, 0, span_length(text))
    if layout_end == NULL:
        return 0
    text.start = layout_end + 1
    cdef int dimension, ndim = <uint8_t>take_number(&text) % MOST_DIMENSIONS
    for dimension in range(ndim):
        shape[dimension] = take_number(&text)
    memset(&arrays, 0, sizeof(arrays))
    while arrays.count == 0 or (span_length(text) and arrays.count < MOST_ARRAYS):
        arrays.items[arrays.count] = take_array(&text)
        arrays.count += 1

    if choice & 1:
        release = free_arrays
    refused(spt_assemble(
        ndim, shape, layout, arrays.items, arrays.count - 1, arrays.items[arrays.count - 1], release, &arrays, &options,
        &tensor, &error), &error)
    if release == NULL:
        free_arrays(&arrays)
    if tensor:
        expect_within_shape(tensor, ndim)
        expect_converts(tensor, choice >> 1)
        expect_survives(tensor, "tns", NULL)
        expect_survives(tensor, "mtx", NULL)
        expect_survives(tensor, "mlir", NULL)
    spt_tensor_release(tensor)
    expect(arrays.releases == 1, "the arrays are released once", NULL)
    return 0
