#pragma once

#include "image/rows.hpp"
#include "preprocess/plan.hpp"

namespace inferry {

/// One picture's place in a batch.
struct Slot {
  uint8_t* data;
  Size size;
  const OutputTransform* transform;
};

/// The window that a warp reads. Every offset from `pixels` within it is 0 to INT32_MAX.
struct WarpInput {
  const uint8_t* pixels;
  int32_t row_stride;
  int32_t last_word;  ///< The highest offset at which four bytes may be read.
  PixelLayout layout;
};

struct InputRows {
  std::array<const uint8_t*, kRowGroup> data;
  std::array<ptrdiff_t, kRowGroup>
      to_next;  ///< How far on the next rows are likely to be, if they are in memory.
};

/// The row functions of the fused kernel, for one instruction set. All may use kRowSlack.
struct Kernel {
  /// Resamples kRowGroup rows along their length, to packed RGB.
  void (*across)(const Pass& pass, const PixelLayout& layout, const InputRows& inputs,
                 const std::array<uint8_t*, kRowGroup>& outputs);
  /// Sums `2 * pass.pairs()` rows of `samples` samples into output number `index` of the pass.
  void (*down)(const Pass& pass, int index, const uint8_t* const* inputs, size_t samples,
               uint8_t* output);
  /// Writes kRgbx.
  void (*warp)(const Warping& warp, const WarpInput& input, int y, uint8_t* output);
  /// Writes kGrey.
  void (*grey)(Library like, const uint8_t* input, const PixelLayout& layout, int width,
               uint8_t* output);
  /// Reorders, normalises and stores a row at `left` and `y`. Writes nothing past the row's end.
  void (*store)(const uint8_t* input, const PixelLayout& layout, int width, const Slot& slot,
                int left, int y);
};

/// For the best instruction set that this CPU has.
const Kernel& kernel();

}  // namespace inferry
