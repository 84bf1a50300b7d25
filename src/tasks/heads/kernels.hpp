#pragma once

// SIMD loops over a network's outputs. They touch nothing past the ends, and a NaN never wins.

#include <cstdint>
#include <span>

namespace inferry {

/// The sum of as many rows as there are weights, which are `stride` floats apart.
void weighted_sum(const float* rows, ptrdiff_t stride, std::span<const float> weights,
                  std::span<float> sum);

/// For each column of `count` rows, its largest value and the first row that has it.
void best_of_columns(const float* rows, ptrdiff_t stride, int count, std::span<float> values,
                     int32_t* indices);

/// The first position of the largest value.
int best_of(std::span<const float> values);

/// The first position from `start` on whose value is above `threshold`, or if `above` is false, is
/// not. The size if there is none.
size_t find_side(std::span<const float> values, size_t start, float threshold, bool above);

bool has_nan(std::span<const float> values);

void transpose(const float* from, size_t height, size_t width, float* to);

}  // namespace inferry
