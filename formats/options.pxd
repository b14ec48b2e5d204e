# What a caller can say about a text file. Zero always means that nothing was said.

from libc.stdint cimport int64_t

from sptstore.engine.base cimport SPT_MAX_RANK, spt_dtype
from sptstore.engine.base.text cimport Span
from sptstore.engine.ops.symmetry cimport Symmetry


cdef enum Format:
    UNSTATED_FORMAT
    MTX
    TNS
    MLIR_TEXT


cdef enum Field:
    UNSTATED_FIELD
    REAL
    INTEGER
    UNSIGNED_INTEGER
    COMPLEX
    PATTERN


cdef enum Dialect:
    UNSTATED_DIALECT
    FROSTT
    MLIR
    PARTI
    SPTENSOR


cdef enum Base:
    UNSTATED_BASE
    FROM_ZERO
    FROM_ONE


cdef struct ReadOptions:
    Format format
    Format suffix  # what the file's name suggests; its content comes first
    Field field
    Symmetry symmetry
    Dialect dialect
    Base base
    spt_dtype dtype
    bint has_shape
    int ndim
    int64_t shape[SPT_MAX_RANK]
    bint keeps_comment


cdef struct WriteOptions:
    Format format
    Field field
    Symmetry symmetry
    Dialect dialect
    Span comment
    # What the source of a conversion had. These apply only where the target can hold them.
    Field source_field
    Symmetry source_symmetry
    Span source_comment


cdef extern const char* spti_field_name(Field field) noexcept nogil
cdef extern const char* spti_dialect_name(Dialect dialect) noexcept nogil
# These ignore letter case, and give zero for an unknown name.
cdef extern Field spti_field_named(Span name) noexcept nogil
cdef extern Symmetry spti_symmetry_named(Span name) noexcept nogil
cdef extern Dialect spti_dialect_named(Span name) noexcept nogil
# The value type that a field loads as.
cdef extern spt_dtype spti_field_dtype(Field field) noexcept nogil
# The field that holds a value type.
cdef extern Field spti_dtype_field(spt_dtype dtype) noexcept nogil
