// NEON forms of what avx2.h has, which says what each does. Included by scanning.h.
#pragma once

#include <arm_neon.h>

inline uint8x16_t spti_load_16(const void *bytes) { return vld1q_u8(static_cast<const uint8_t *>(bytes)); }

// vld4 deals 64 bytes out to four vectors in turn, so shifting their masks into each other restores the order.
inline uint64_t spti_bits(uint8x16_t a, uint8x16_t b, uint8x16_t c, uint8x16_t d) {
    uint8x16_t fours = vsriq_n_u8(vsriq_n_u8(d, c, 1), vsriq_n_u8(b, a, 1), 2);
    uint16x8_t doubled = vreinterpretq_u16_u8(vsriq_n_u8(fours, fours, 4));
    return vget_lane_u64(vreinterpret_u64_u8(vshrn_n_u16(doubled, 4)), 0);
}

inline void spti_classify_vectors(const char *text, int64_t blocks, spti_byte_classes *out) {
    for (int64_t block = 0; block < blocks; ++block) {
        const uint8x16x4_t bytes = vld4q_u8(reinterpret_cast<const uint8_t *>(text) + 64 * block);
        auto where = [&](auto test) {
            return spti_bits(test(bytes.val[0]), test(bytes.val[1]), test(bytes.val[2]), test(bytes.val[3]));
        };
        out[block] = {
            where([](uint8x16_t some) { return vceqq_u8(some, vdupq_n_u8(' ')) | vceqq_u8(some, vdupq_n_u8('\t')); }),
            where([](uint8x16_t some) { return vceqq_u8(some, vdupq_n_u8('\r')); }),
            where([](uint8x16_t some) { return vceqq_u8(some, vdupq_n_u8('\n')); }),
            where([](uint8x16_t some) { return vcltq_u8(some ^ vdupq_n_u8('0'), vdupq_n_u8(10)); }),
        };
    }
}

// Byte values to the value of each group of eight digits. Each product adds a lane, times its weight, to the one above.
inline uint64x2_t spti_join_eights(uint64x2_t digits) {
    uint16x8_t pairs = vshrq_n_u16(vmulq_n_u16(vreinterpretq_u16_u64(digits), (10 << 8) + 1), 8);
    uint64x2_t fours = vreinterpretq_u64_u32(vshrq_n_u32(vmulq_n_u32(vreinterpretq_u32_u16(pairs), (100 << 16) + 1), 16));
    return vmlal_n_u32(vshrq_n_u64(fours, 32), vmovn_u64(fours), 10000);
}

// Two tokens, `stride` edges apart, one in each 64-bit lane.
struct spti_two_tokens {
    uint64x2_t bytes;  // the first eight, xor '0'
    int64x2_t length;

    spti_two_tokens(const char *text, const uint32_t *a, int64_t stride) {
        auto word = [&](const uint32_t *edges) { return vld1_u8(reinterpret_cast<const uint8_t *>(text) + *edges); };
        const uint32_t *b = a + stride;
        bytes = vreinterpretq_u64_u8(vcombine_u8(word(a), word(b)) ^ vdupq_n_u8('0'));
        length = int64x2_t{int64_t(a[1] - a[0]), int64_t(b[1] - b[0])};
    }
    uint64x2_t right_aligned() const { return vshlq_u64(bytes, (8 - length) << 3); }
    // Not zero in the lane of a token that is too long, or has more than digits.
    uint64x2_t faults(uint64x2_t digits) const {
        return vreinterpretq_u64_u8(vcgtq_u8(vreinterpretq_u8_u64(digits), vdupq_n_u8(9))) | vcgtq_s64(length, vdupq_n_s64(8));
    }
};

inline bool spti_is_all_zero(uint64x2_t lanes) { return vmaxvq_u32(vreinterpretq_u32_u64(lanes)) == 0; }

inline uint64x2_t spti_two_integers(spti_two_tokens tokens, int64_t base, int64_t *out) {
    uint64x2_t digits = tokens.right_aligned();
    vst1q_s64(out, vreinterpretq_s64_u64(spti_join_eights(digits)) - base);
    return tokens.faults(digits);
}

inline bool spti_four_integers(const char *text, const uint32_t *edges, int64_t stride, int64_t base, int64_t *out) {
    return spti_is_all_zero(spti_two_integers({text, edges, stride}, base, out) |
                            spti_two_integers({text, edges + 2 * stride, stride}, base, out + 2));
}

inline uint64x2_t spti_two_reals(spti_two_tokens tokens, double *out) {
    static constexpr double powers[9] = {1, 1e1, 1e2, 1e3, 1e4, 1e5, 1e6, 1e7, 1e8};
    uint64x2_t minus = vceqq_u64(tokens.bytes & 0xFF, vdupq_n_u64('-' ^ '0'));
    tokens.bytes &= ~(minus & 0xFF);
    uint64x2_t bytes = tokens.right_aligned();
    uint64x2_t point = vreinterpretq_u64_u8(vceqq_u8(vreinterpretq_u8_u64(bytes), vdupq_n_u8('.' ^ '0')));
    uint64x2_t has_point = vtstq_u64(point, point);
    uint64x2_t whole = (point - 1) & ~point & has_point, fraction = ~(whole << 8 | 0xFF) & has_point;
    uint64x2_t digits = (bytes & whole) << 8 | (bytes & (fraction | ~has_point));
    uint64x2_t places = vpaddlq_u32(vpaddlq_u16(vpaddlq_u8(vreinterpretq_u8_u64(fraction) & vdupq_n_u8(1))));
    float64x2_t values = vcvtq_f64_u64(spti_join_eights(digits)) / float64x2_t{powers[places[0]], powers[places[1]]};
    vst1q_f64(out, vreinterpretq_f64_u64(vreinterpretq_u64_f64(values) | minus << 63));
    return tokens.faults(digits) | vclezq_s64(tokens.length + vreinterpretq_s64_u64(minus + has_point));
}

inline bool spti_four_reals(const char *text, const uint32_t *edges, int64_t stride, double *out) {
    return spti_is_all_zero(spti_two_reals({text, edges, stride}, out) | spti_two_reals({text, edges + 2 * stride, stride}, out + 2));
}

inline void spti_join_around_point(const char *end, uint64_t adjacent, uint64_t count, uint64_t *groups) {
    static constexpr int64_t ramp[8] = {0, 0, 0, 0, -1, -1, -1, -1};
    for (int half = 0; half < 2; ++half) {
        const char *start = end - 32 + 16 * half, *last = reinterpret_cast<const char *>(ramp) + 16 * half;
        uint8x16_t bytes = vbslq_u8(spti_load_16(last + adjacent), spti_load_16(start), spti_load_16(start - 1));
        vst1q_u64(groups + 2 * half, spti_join_eights(vreinterpretq_u64_u8(bytes & vdupq_n_u8(15) & spti_load_16(last + count))));
    }
}
