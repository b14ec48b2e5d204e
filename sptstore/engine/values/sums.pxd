# The sum of duplicates, which may come in any number of parts and gives the same bits however they are cut.
#
# Integers add exactly, so only a total that does not fit is an overflow. float32 and float64 round at each step, as
# arithmetic in those types does. Narrower floats would stall that way, so they add as doubles and round once.

from libc.stdint cimport int64_t, uint64_t
from libc.string cimport memset

from sptstore.engine.base cimport spt_dtype
from sptstore.engine.base.array cimport Array


cdef struct Sum:
    spt_dtype dtype
    uint64_t low      # of an integer of 128 bits
    int64_t high
    double parts[2]   # real and imaginary
    bint overflows


cdef extern void spti_sum_add(Sum* total, const Array* values, int64_t start, int64_t count) noexcept nogil
# False on overflow.
cdef extern bint spti_sum_store(const Sum* total, char* target) noexcept nogil


cdef inline Sum empty_sum(spt_dtype dtype) noexcept nogil:
    cdef Sum total
    memset(&total, 0, sizeof(Sum))
    total.dtype = dtype
    # Of the two zeros, this one changes nothing that it is added to.
    total.parts[0] = total.parts[1] = -0.0
    return total
