// Second copies of Cython functions, compiled for AVX2 and chosen at run time.
#pragma once

#include <cstdlib>
#include <cstring>

#if defined(__x86_64__)
#define SPTI_AVX2 __attribute__((target("avx2,bmi,bmi2,lzcnt,popcnt")))

inline bool spti_wants_avx2() {
    const char *portable = std::getenv("SPTSTORE_PORTABLE");
    __builtin_cpu_init();
    // Every CPU with these two has the other three.
    return __builtin_cpu_supports("avx2") && __builtin_cpu_supports("bmi2") && !(portable && !std::strcmp(portable, "1"));
}
#else
#define SPTI_AVX2
inline bool spti_wants_avx2() { return false; }
#endif

// All that the function calls in its own module is inlined, and so compiled for AVX2 too.
template <auto function, class... Arguments>
SPTI_AVX2 __attribute__((flatten)) auto spti_call_with_avx2(Arguments... arguments) {
    return function(arguments...);
}
#define SPTI_WITH_AVX2(function, ...) spti_call_with_avx2<function>(__VA_ARGS__)

// For plain loops, which the compiler only vectorises more widely. They are too short to ask at each call.
inline const bool spti_widens = spti_wants_avx2();
#define SPTI_WIDEST(function, ...) (spti_widens ? SPTI_WITH_AVX2(function, __VA_ARGS__) : function(__VA_ARGS__))
