// The AVX2 form of classify.pyx's byte comparisons.
#pragma once

#include <cstdint>

// One bit for each of 64 bytes.
struct spti_byte_classes {
    uint64_t blank, carriage_return, line_feed, digit;
};

#if defined(__x86_64__)
#include <immintrin.h>

inline bool spti_has_vector_path() { return __builtin_cpu_supports("avx2"); }

__attribute__((target("avx2"))) inline void spti_classify_vector(
    const char *text, int64_t blocks, spti_byte_classes *out) {
    for (int64_t block = 0; block < blocks; ++block) {
        spti_byte_classes classes{};
        for (int shift = 0; shift < 64; shift += 32, text += 32) {
            __m256i bytes = _mm256_loadu_si256(reinterpret_cast<const __m256i *>(text));
#define SPTI_EQUAL(byte) _mm256_cmpeq_epi8(bytes, _mm256_set1_epi8(byte))
#define SPTI_BITS(mask) (uint64_t(uint32_t(_mm256_movemask_epi8(mask))) << shift)
            classes.blank |= SPTI_BITS(_mm256_or_si256(SPTI_EQUAL(' '), SPTI_EQUAL('\t')));
            classes.carriage_return |= SPTI_BITS(SPTI_EQUAL('\r'));
            classes.line_feed |= SPTI_BITS(SPTI_EQUAL('\n'));
            classes.digit |= SPTI_BITS(_mm256_and_si256(
                _mm256_cmpgt_epi8(bytes, _mm256_set1_epi8('0' - 1)), _mm256_cmpgt_epi8(_mm256_set1_epi8('9' + 1), bytes)));
#undef SPTI_EQUAL
#undef SPTI_BITS
        }
        out[block] = classes;
    }
}
#else
inline bool spti_has_vector_path() { return false; }
inline void spti_classify_vector(const char *, int64_t, spti_byte_classes *) {}
#endif
