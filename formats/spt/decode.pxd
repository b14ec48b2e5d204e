from sptstore.engine.base.array cimport Array
from sptstore.engine.base.text cimport Span


cdef enum Verdict:
    DECODED
    MALFORMED
    UNKNOWN_ENCODING


# Takes an encoded column from `rest`, and fills `column` with it; or if its data is NULL, only passes over it. Any
# bytes are safe. Reads up to SLACK bytes beyond `rest`.
cdef extern Verdict spti_decode_column(Span* rest, const Array* column, bint is_vector) noexcept nogil
