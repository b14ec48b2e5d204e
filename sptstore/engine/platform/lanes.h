// Eight 32-bit lanes, which the compiler maps to whatever vectors the calling function may use.
#pragma once

#include <cstdint>
#include <cstring>

// No lanes pass between modules, so how they would be passed does not matter.
#pragma GCC diagnostic ignored "-Wpsabi"

typedef uint32_t spti_lanes __attribute__((vector_size(32)));

#define SPTI_LANES static inline __attribute__((always_inline))
#if defined(__clang__)
#define SPTI_SHUFFLE(a, b, ...) __builtin_shufflevector(a, b, __VA_ARGS__)
#else
#define SPTI_SHUFFLE(a, b, ...) __builtin_shuffle(a, b, spti_lanes{__VA_ARGS__})
#endif

SPTI_LANES spti_lanes spti_load_lanes(const void *source) {
    spti_lanes lanes;
    std::memcpy(&lanes, source, sizeof lanes);
    return lanes;
}
SPTI_LANES void spti_store_lanes(void *target, const spti_lanes &lanes) { std::memcpy(target, &lanes, sizeof lanes); }
SPTI_LANES spti_lanes spti_in_every_lane(uint32_t value) { return spti_lanes{} + value; }
SPTI_LANES spti_lanes spti_last_in_every_lane(const spti_lanes &lanes) {
    return SPTI_SHUFFLE(lanes, lanes, 7, 7, 7, 7, 7, 7, 7, 7);
}

// Each lane plus all before it.
SPTI_LANES spti_lanes spti_running_sums(const spti_lanes &lanes) {
    const spti_lanes zero{};
    spti_lanes sums = lanes + SPTI_SHUFFLE(zero, lanes, 3, 8, 9, 10, 7, 12, 13, 14);
    sums += SPTI_SHUFFLE(zero, sums, 2, 3, 8, 9, 6, 7, 12, 13);
    spti_lanes halves = SPTI_SHUFFLE(sums, sums, 3, 3, 3, 3, 7, 7, 7, 7);
    return sums + SPTI_SHUFFLE(zero, halves, 0, 1, 2, 3, 8, 9, 10, 11);
}
