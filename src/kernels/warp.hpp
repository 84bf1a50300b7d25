#pragma once

// One pixel of an affine or perspective warp, rounded at each point as the CPU's kernel rounds.

#include "kernels/pixels.hpp"

namespace inferry::kernels {

/// The input pixels along one axis that an output reads.
struct WarpTaps {
  /// `position` counts from the whole input's start, and the window is `size` long from `start`.
  INFERRY_KERNEL WarpTaps(float position, int start, int size, int count) : taps(count) {
    constexpr float kFarOutside = 8;
    // fmaxf also drops a NaN, from a point on the horizon.
    position = fminf(fmaxf(position, static_cast<float>(start) - kFarOutside),
                     static_cast<float>(start + size) + kFarOutside);
    const float base = taps == 1 ? rintf(position) : floorf(position);
    fraction = position - base;
    first = static_cast<int>(base) - start - (taps - 1) / 2;
  }

  INFERRY_KERNEL float weight(int tap) const {
    const float rest = 1 - fraction;
    if (taps < 4) return taps == 1 ? 1 : (tap == 0 ? rest : fraction);
    if (tap == 0 || tap == 3) return -0.75F * (fraction * rest) * (tap == 0 ? rest : fraction);
    const float distance = tap == 1 ? fraction : rest;
    return fmaf(fmaf(1.25F, distance, -2.25F), distance * distance, 1);
  }

  int taps;
  int first;
  float fraction;
};

template <class Reader>
INFERRY_KERNEL Pixel warped(const Stage& stage, const Reader& read, int x, int y) {
  constexpr int kWeightBits = 14;
  const Stage::Warp& warp = stage.warp;
  const Rect window = stage.content;
  const auto mapped = [&](int row) {
    const float* factors = &warp.to_input[3 * row];
    return fmaf(static_cast<float>(warp.output_left + x), factors[0],
                fmaf(static_cast<float>(warp.output_top + y), factors[1], factors[2]));
  };
  const auto position = [&](int row) {
    return warp.is_affine ? mapped(row) : mapped(row) / mapped(2);
  };
  const WarpTaps across(position(0), window.left, window.width, warp.taps);
  const WarpTaps down(position(1), window.top, window.height, warp.taps);

  Pixel sums{};
  for (int j = 0; j < down.taps; ++j) {
    const int row = clamped(down.first + j, 0, window.height - 1);
    const float share = down.weight(j) * (1 << kWeightBits);
    for (int i = 0; i < across.taps; ++i) {
      const int column = clamped(across.first + i, 0, window.width - 1);
      const bool is_read = warp.replicates || (row == down.first + j && column == across.first + i);
      const Pixel pixel = is_read ? read(column, row) : stage.fill;
      const auto weight = static_cast<int>(rintf(across.weight(i) * share));
      INFERRY_UNROLL
      for (int c = 0; c < 3; ++c) sums[c] += pixel[c] * weight;
    }
  }
  const auto level = [&](int c) {
    return to_byte((sums[c] + (1 << (kWeightBits - 1))) >> kWeightBits);
  };
  return {level(0), level(1), level(2)};
}

}  // namespace inferry::kernels
