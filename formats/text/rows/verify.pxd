# Proof that a header will be true of the data. Each function sets a claim in the plan's style if it holds, and
# otherwise fails with SPT_ERROR_FORMAT or SPT_ERROR_LAYOUT.

from formats.front.options cimport Field
from formats.text.rows.plan cimport Plan
from sptstore.engine.base cimport spt_status
from sptstore.engine.transform.symmetry cimport Symmetry


cdef extern spt_status spti_plan_symmetry(Plan* plan, Symmetry symmetry) noexcept nogil
# Here the tensor is one side of a matrix of that symmetry, and is never written as an array.
cdef extern spt_status spti_plan_triangle(Plan* plan, Symmetry symmetry, int side) noexcept nogil

# The field must hold every value exactly. If it `may_wait`, a stream is checked only as its rows are written. `holder`
# and `cure` are constant patterns that frame the message: a %s in the first is the field, and in the second the value
# type's own.
cdef extern spt_status spti_plan_field(
    Plan* plan, Field field, bint may_wait, const char* holder, const char* cure) noexcept nogil
