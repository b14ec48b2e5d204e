# A literal's values as an array of a tensor's value type, and back.

from formats.mlir.literal cimport Literal
from sptstore.engine.base cimport spt_status
from sptstore.engine.base.array cimport Array
from sptstore.engine.base.job cimport Job


# Replaces `numbers` by the values, one for a splat, widened where no value type has their bits.
cdef extern spt_status spti_literal_numbers(Job* job, const Literal* literal, Array* numbers) noexcept nogil
# Casts `numbers` to the element type: floats may round, and any other change is an error. The literal
# shares their buffer where it can.
cdef extern spt_status spti_literal_set_numbers(Job* job, Literal* literal, const Array* numbers) noexcept nogil
# Refuses a literal whose values were rounded when they were set from `numbers`.
cdef extern spt_status spti_require_exact(Job* job, const Literal* literal, const Array* numbers) noexcept nogil
