// Vector forms of the byte comparisons and digit joins that classify.pyx and plain_numbers.pyx also have in portable
// form. Nothing here may run unless spti_wants_vectors().
#pragma once

#include <cstdint>

#include "vector.h"

// One bit for each of 64 bytes.
struct spti_byte_classes {
    uint64_t blank, carriage_return, line_feed, digit;
};

#if defined(__x86_64__)
#include "avx2.h"
#elif defined(__aarch64__)
#include "neon.h"
#else
inline void spti_classify_vectors(const char *, int64_t, spti_byte_classes *) {}
inline bool spti_four_integers(const char *, const uint32_t *, int64_t, int64_t, int64_t *) { return false; }
inline bool spti_four_reals(const char *, const uint32_t *, int64_t, double *) { return false; }
inline void spti_join_around_point(const char *, uint64_t, uint64_t, uint64_t *) {}
#endif
