# A shortcut past number.pxd for the machine's own real types: a strip of values as doubles, in vectorised loops.
#
# Both directions take at most STRIP values. They return False for any other type, for a strided array and wherever a
# value is in doubt, and then number.pxd decides.

from libc.stdint cimport int64_t

from sptstore.engine.base.array cimport Array


# True only if every double is exact.
cdef extern bint spti_load_doubles(const Array* values, int64_t start, int64_t count, double* doubles) noexcept nogil
# True only if nothing changed, but for the rounding to a float that `may_round` allows.
cdef extern bint spti_store_doubles(
    const Array* values, int64_t start, int64_t count, const double* doubles, bint may_round) noexcept nogil
