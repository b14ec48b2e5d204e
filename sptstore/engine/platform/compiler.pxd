# Atomics and intrinsics, as GCC and clang spell them. `engine.base` passes them on to every module.

from libc.stdint cimport int64_t, uint64_t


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
