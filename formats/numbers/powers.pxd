# Powers of ten, from the table that the build generates.

from libc.stdint cimport uint64_t


cdef extern from "powers_of_ten.h":
    enum:
        LOWEST_POWER "SPTI_LOWEST_POWER"
        HIGHEST_POWER "SPTI_HIGHEST_POWER"
    # The top 128 bits of 10^(LOWEST_POWER + i), rounded up.
    const uint64_t POWER_HIGH "spti_power_high"[]
    const uint64_t POWER_LOW "spti_power_low"[]
    const uint64_t INTEGER_POWER "spti_integer_power"[]  # up to 10^19
    const double EXACT_POWER "spti_exact_power"[]        # up to 10^22


# floor(log2(10^exponent)), for exponents in the table. 217706 / 2^16 is log2(10).
cdef inline int binary_exponent(int exponent) noexcept nogil:
    return (exponent * 217706) >> 16
