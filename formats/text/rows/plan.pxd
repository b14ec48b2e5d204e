# What a writer of rows finds out before its header, and then the rows themselves.
#
# Each question is a pass over the tensor's pieces.

from libc.stdint cimport int64_t

from formats.front.file_format cimport Writing
from formats.front.options cimport Dialect
from formats.text.rows.row_writer cimport RowStyle
from sptstore.engine.base cimport spt_status
from sptstore.engine.base.job cimport Job
from sptstore.engine.base.stream cimport Bytes
from sptstore.engine.base.text cimport Text
from sptstore.engine.stream.lister cimport Lister, TensorVisitor
from sptstore.engine.stream.pieces cimport Pieces


cdef struct Plan:
    Job* job
    Writing* writing
    Lister lister
    RowStyle style            # whose tensor has the shape and the value type, but no entries
    bint is_dense
    int side                  # of the diagonal, where the tensor is a triangle
    TensorVisitor late_check  # of each piece as it is written, which spares a stream a spill; or NULL
    const char* holder        # these two frame the message of a field that does not hold
    const char* cure
    Bytes header


ctypedef spt_status (*Planner)(Plan* plan) noexcept nogil


# Has `planner` fill in the style and the header, and then writes the file.
cdef extern spt_status spti_write_planned(Writing* writing, Planner planner) noexcept nogil

# Sets up a plan without a writing, for its checks alone. Whatever the result, release `lister.outline`.
cdef extern spt_status spti_plan_begin(Job* job, Plan* plan, Pieces* tensor) noexcept nogil

cdef extern spt_status spti_count_rows(Plan* plan, int64_t* rows) noexcept nogil
# Whether the largest index in each dimension is its extent. Where only a spill file could tell, the answer is no.
cdef extern spt_status spti_rows_show_shape(Plan* plan, bint* shown) noexcept nogil

cdef extern spt_status spti_add_text(Plan* plan, const Text* text) noexcept nogil
# Adds the sptstore comment to the header if `annotated`, and then the user's comment.
cdef extern spt_status spti_add_comments(Plan* plan, char marker, bint annotated, Dialect dialect) noexcept nogil
# Refuses complex values, and names a format that holds them.
cdef extern spt_status spti_refuse_complex(Plan* plan) noexcept nogil


# Says whether the file lists every cell or only the entries, which decides their order.
cdef inline void plan_cells(Plan* plan, bint is_array) noexcept nogil:
    plan.style.is_array = plan.lister.wants_cells = is_array
