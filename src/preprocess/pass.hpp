#pragma once

#include <cstdint>
#include <vector>

#include "kernels/arithmetic.hpp"
#include "preprocess/sizing.hpp"

namespace inferry {

enum class Axis { x, y };

/// Resampling along one axis, as a table. Output i is the weighted sum of `taps` inputs from
/// `first[i]` on. Positions count from the start of the window that the pass reads and writes.
struct Pass {
  Axis axis = Axis::x;
  Arithmetic arithmetic = Arithmetic::bytes;
  int outputs = 0;
  int taps = 0;
  int shift = 0;
  int bias = 0;
  float scale = 1;  ///< Applied by from_floats before it rounds.

  /// Never falls. Only from_shorts_linear reaches outside the input, and means its nearest edge.
  /// The tables repeat their last output up to a multiple of kOutputGroup.
  std::vector<int32_t> first;
  /// For each output, `pairs()` words of two int16 weights. With split_bytes, each word of high
  /// parts is followed by one of low parts.
  std::vector<int32_t> words;
  std::vector<float> weights;  ///< `taps` for each output, for the float passes.

  static constexpr int kOutputGroup = 4;
  static constexpr int kSplitShift = 22;

  int pairs() const { return (taps + 1) / 2; }
  size_t words_each() const {
    return static_cast<size_t>(pairs()) * (arithmetic == Arithmetic::split_bytes ? 2 : 1);
  }
};

/// The passes of a resize, in order, that make `window` of its output. `window` becomes the part of
/// the input that they read.
std::vector<Pass> resize_passes(const Resize& step, Size input, const Resized& output,
                                Rect& window);

}  // namespace inferry
