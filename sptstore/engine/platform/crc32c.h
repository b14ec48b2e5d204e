// The instruction for CRC-32C, and the tables that stand in for it.
#pragma once

#include <cstdint>

// May run only if spti_wants_vectors().
inline uint64_t spti_crc32c_instruction(uint64_t state, uint64_t word) {
#if defined(__x86_64__)
    asm("crc32q %1, %0" : "+r"(state) : "rm"(word));
#elif defined(__aarch64__)
    asm(".arch_extension crc\n\tcrc32cx %w0, %w0, %x1" : "+r"(state) : "r"(word));
#endif
    return state;
}

struct spti_crc32c_tables {
    // [n][byte] is the state after that byte and n zero bytes.
    uint32_t after[8][256] = {};

    constexpr spti_crc32c_tables() {
        for (uint32_t byte = 0; byte < 256; ++byte) {
            uint32_t state = byte;
            for (auto &table : after) {
                for (int bit = 0; bit < 8; ++bit) state = state >> 1 ^ (state & 1 ? 0x82F63B78 : 0);
                table[byte] = state;
            }
        }
    }
};
inline constexpr spti_crc32c_tables spti_crc32c;
