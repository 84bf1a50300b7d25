#pragma once

// The kernels are plain C++ that nvcc compiles for the GPU and the tests compile for the CPU. Each
// is a `run_block(arguments, team)`, where the team is one block of threads:
//
//   team.block, team.blocks   which block this is, and of how many
//   team.shared               its shared memory
//   team.each(work)           calls work(thread) for each of its threads, and waits for them all
//   team.count_up(counter)    adds one atomically, and returns the value before

#include <algorithm>
#include <cmath>
#include <cstring>

#include "kernels/arguments.hpp"

#ifdef __CUDACC__
#include <cuda_fp16.h>
#define INFERRY_KERNEL __device__ __forceinline__
#define INFERRY_UNROLL _Pragma("unroll")
#else
#define INFERRY_KERNEL inline
#define INFERRY_UNROLL
#endif

namespace inferry::kernels {

template <class To, class From>
INFERRY_KERNEL To same_bits(From value) {
  static_assert(sizeof(To) == sizeof(From));
  To result;
  memcpy(&result, &value, sizeof(To));
  return result;
}

#ifdef __CUDACC__
INFERRY_KERNEL uint16_t to_half(float value) { return __half_as_ushort(__float2half_rn(value)); }
INFERRY_KERNEL float from_half(uint16_t bits) { return __half2float(__ushort_as_half(bits)); }
#else
inline uint16_t to_half(float value) { return same_bits<uint16_t>(static_cast<_Float16>(value)); }
inline float from_half(uint16_t bits) { return same_bits<_Float16>(bits); }
#endif

INFERRY_KERNEL int clamped(int value, int low, int high) {
  return std::min(std::max(value, low), high);
}

/// Shares the numbers below `count` among all threads of all blocks.
template <class Team, class Work>
INFERRY_KERNEL void for_each_item(const Team& team, int64_t count, const Work& work) {
  team.each([&](int thread) {
    const int64_t step = int64_t{team.blocks} * kBlockThreads;
    for (int64_t item = int64_t{team.block} * kBlockThreads + thread; item < count; item += step)
      work(item);
  });
}

}  // namespace inferry::kernels
