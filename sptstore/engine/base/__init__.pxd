# The public header's types, and the intrinsics that every module may use.

from libc.stdint cimport INT64_MAX, int64_t, uint32_t, uint64_t

include "../../_header.pxi"


cdef extern from "sptstore.h" nogil:
    bint is_any "spt_level_is_any"(spt_level_type level, uint32_t formats)
    bint is_dense "spt_level_is_dense"(spt_level_type level)
    bint is_compressed "spt_level_is_compressed"(spt_level_type level)
    bint is_singleton "spt_level_is_singleton"(spt_level_type level)
    bint is_loose "spt_level_is_loose_compressed"(spt_level_type level)
    bint is_structured "spt_level_is_structured"(spt_level_type level)
    bint is_unique "spt_level_is_unique"(spt_level_type level)
    bint is_ordered "spt_level_is_ordered"(spt_level_type level)


cdef extern from "support.h" nogil:
    int64_t fetch_add "spti_fetch_add"(int64_t* target, int64_t step)
    int64_t fetch_or "spti_fetch_or"(int64_t* target, int64_t bits)
    int64_t atomic_load "spti_atomic_load"(const int64_t* source)
    void atomic_store "spti_atomic_store"(int64_t* target, int64_t value)
    uint64_t load_word "spti_load_word"(const void* source)
    void store_word "spti_store_word"(void* target, uint64_t word)
    # The same, for the end of a long calculation in a hot loop.
    void store_result "spti_store_result"(void* target, uint64_t word)
    # Returns the high half of the product.
    uint64_t multiply_wide "spti_multiply_wide"(uint64_t a, uint64_t b, uint64_t* low)

    int leading_zeros "__builtin_clzll"(uint64_t nonzero)
    int trailing_zeros "__builtin_ctzll"(uint64_t nonzero)
    int count_ones "__builtin_popcountll"(uint64_t word)
    bint product_overflows "__builtin_mul_overflow"(int64_t a, int64_t b, int64_t* product)
    bint sum_overflows "__builtin_add_overflow"(int64_t a, int64_t b, int64_t* total)
    void prefetch "__builtin_prefetch"(const void* address, int for_writing)
    bint rarely "unlikely"(bint condition)


cdef enum:
    MAX_LEVELS = 128  # a blocked dimension takes two levels
    STRIP = 512       # entries that a kernel handles at once, so that its scratch stays in L1


cdef inline double double_of(uint64_t bits) noexcept nogil:
    cdef double value = 0
    store_word(&value, bits)
    return value


cdef inline int bit_length(uint64_t value) noexcept nogil:
    return 64 - leading_zeros(value) if value else 0


cdef inline int64_t ceil_div(int64_t count, int64_t step) noexcept nogil:
    return count // step + (count % step != 0)


# Sizes saturate at INT64_MAX, which no memory limit admits.
cdef inline int64_t saturated_product(int64_t a, int64_t b) noexcept nogil:
    cdef int64_t product = 0
    return INT64_MAX if product_overflows(a, b, &product) else product


cdef inline int64_t saturated_sum(int64_t a, int64_t b) noexcept nogil:
    cdef int64_t total = 0
    return INT64_MAX if sum_overflows(a, b, &total) else total
