# Whether to take the vector path. Asking is slow, so a reader or a writer does that once.

cdef extern from "vector.h" nogil:
    bint wants_vector_path "spti_wants_vectors"()
