#pragma once

#include <cstdint>

/// Writes the address of `input` and then that of `output`, 16 bits to each of 8 elements.
inline void write_addresses(const void* input, int32_t* output) {
  for (int i = 0; i < 8; ++i) {
    const auto address = reinterpret_cast<uintptr_t>(i < 4 ? input : output);
    output[i] = static_cast<int32_t>(address >> (i % 4 * 16) & 0xFFFF);
  }
}
