# The file formats that need no Python, and the front end that reaches every format.

from libc.stdint cimport int64_t

from sptstore.engine.base cimport saturated_product


# Asking is slow, so a reader or a writer does that once.
cdef extern from "vector.h" nogil:
    bint wants_vector_path "spti_wants_vectors"()


# Saturated.
cdef inline int64_t cell_count(const int64_t* shape, int ndim) noexcept nogil:
    cdef int64_t count = 1
    cdef int dimension
    for dimension in range(ndim):
        count = saturated_product(count, shape[dimension])
    return count
