# An MLIR literal in memory. It keeps the order of its entries, and their duplicates.

from libc.stdint cimport int64_t, uint64_t

from formats cimport cell_count
from formats.mlir.element cimport Element, StringPlace
from sptstore.engine.base cimport SPT_MAX_RANK, spt_status
from sptstore.engine.base.array cimport Array
from sptstore.engine.base.job cimport Job
from sptstore.engine.base.stream cimport Bytes
from sptstore.engine.base.text cimport Span, span_between
from sptstore.engine.model.entries cimport Entries
from sptstore.engine.model.layout cimport Layout


cdef enum LiteralKind:
    UNSTATED_KIND
    DENSE_LITERAL
    SPARSE_LITERAL


# How a literal's values are written.
cdef enum Notation:
    USUAL_NOTATION  # MLIR's choice: a splat if they are equal, lists if they are few, and else a blob
    LISTS
    BLOB
    UNPACKED_BLOB   # with a byte for each value of width 1
    RESOURCE        # a blob at the end of the module


cdef enum Container:
    TENSOR
    VECTOR
    MEMREF


# Start from all zeros, and end with spti_literal_release whatever happened between.
cdef struct Literal:
    LiteralKind kind
    Container container
    int ndim
    int64_t shape[SPT_MAX_RANK]
    uint64_t scalable      # a bit for each of a vector's `[n]` extents
    Element element
    Bytes element_name
    Bytes attributes       # what follows the element type, each behind its ", "
    bint has_layout
    Layout layout
    int64_t count          # of entries, or for a dense literal of elements, saturated
    Array indices          # int64, [count][ndim]; sparse only
    bint has_flat_indices  # rank 1 without the inner brackets
    Array values           # contiguous; `count` of them, or one for a splat
    Bytes strings
    Notation notation      # in which they were read; only an edit keeps it


cdef extern void spti_literal_release(Literal* literal) noexcept nogil
# Makes `copy`, which holds nothing, another owner of the same buffers.
cdef extern void spti_literal_share(const Literal* literal, Literal* copy) noexcept nogil
cdef extern const char* spti_container_name(Container container) noexcept nogil
# Makes room for values of the element type, which are left undefined.
cdef extern spt_status spti_literal_new_values(Job* job, Literal* literal, int64_t length) noexcept nogil
# Copies coordinates that lie within the shape, and sets the count.
cdef extern spt_status spti_literal_set_indices(Job* job, Literal* literal, const Entries* entries) noexcept nogil
# Puts an encoding in the type. Open widths become MLIR's default.
cdef extern spt_status spti_literal_set_layout(Job* job, Literal* literal, const Layout* layout) noexcept nogil


cdef inline int64_t element_count(const Literal* literal) noexcept nogil:
    return cell_count(literal.shape, literal.ndim)


cdef inline Span string_at(const Literal* literal, int64_t index) noexcept nogil:
    cdef StringPlace place = (<StringPlace*>literal.values.data)[index]
    cdef const char* start = literal.strings.buffer.data + place.offset
    return span_between(start, start + place.length)


# One dimension's indices, borrowing the literal's reference.
cdef inline Array index_column(const Literal* literal, int dimension) noexcept nogil:
    cdef Array column = literal.indices
    column.data += dimension * column.size
    column.length, column.stride = literal.count, literal.ndim * column.size
    return column
