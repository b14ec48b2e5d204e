// What Cython cannot spell: threads, atomics, compiler intrinsics and <charconv>.
#pragma once

#include <charconv>
#include <cstdint>
#include <cstring>
#include <thread>

static_assert(sizeof(long) == 8, "messages pass an int64_t where their pattern has %ld");
static_assert(__BYTE_ORDER__ == __ORDER_LITTLE_ENDIAN__, "digits are scanned as little-endian words");

// NULL when the thread cannot start.
inline void *spti_thread_start(void (*run)(void *), void *argument) noexcept {
    try {
        return new std::thread(run, argument);
    } catch (...) {
        return nullptr;
    }
}

inline void spti_thread_join(void *handle) noexcept {
    auto *thread = static_cast<std::thread *>(handle);
    thread->join();
    delete thread;
}

inline int64_t spti_fetch_add(int64_t *target, int64_t step) {
    return __atomic_fetch_add(target, step, __ATOMIC_ACQ_REL);
}
inline int64_t spti_fetch_or(int64_t *target, int64_t bits) { return __atomic_fetch_or(target, bits, __ATOMIC_ACQ_REL); }
inline int64_t spti_atomic_load(const int64_t *source) { return __atomic_load_n(source, __ATOMIC_ACQUIRE); }
inline void spti_atomic_store(int64_t *target, int64_t value) { __atomic_store_n(target, value, __ATOMIC_RELEASE); }

inline uint64_t spti_load_word(const void *source) {
    uint64_t word;
    std::memcpy(&word, source, sizeof word);
    return word;
}
inline void spti_store_word(void *target, uint64_t word) { std::memcpy(target, &word, sizeof word); }

// Where speculative store bypass is off, as on many cloud machines, an x86 load waits until every
// earlier integer store has its value, so a loop's iterations cannot overlap. A store from a vector
// register holds nothing up.
inline void spti_store_result(void *target, uint64_t word) {
#if defined(__x86_64__)
    asm("" : "+x"(word));
#endif
    spti_store_word(target, word);
}

inline uint64_t spti_multiply_wide(uint64_t a, uint64_t b, uint64_t *low) {
    unsigned __int128 product = static_cast<unsigned __int128>(a) * b;
    *low = static_cast<uint64_t>(product);
    return static_cast<uint64_t>(product >> 64);
}

// For messages. `target` has room for 32 characters.
inline const char *spti_double_text(char *target, double value) {
    *std::to_chars(target, target + 31, value).ptr = 0;
    return target;
}
