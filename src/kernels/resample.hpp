#pragma once

// One pass of a resize.

#include "kernels/pixels.hpp"

namespace inferry::kernels {

template <Arithmetic kArithmetic>
struct Sum {
  static constexpr bool kIsFloat =
      kArithmetic == Arithmetic::to_floats || kArithmetic == Arithmetic::from_floats;
  using Number = std::conditional_t<kIsFloat, float, int>;

  Channels<Number> total{};

  template <class Sample>
  INFERRY_KERNEL void add(const Channels<Sample>& pixel, Number weight) {
    INFERRY_UNROLL
    for (int c = 0; c < 3; ++c) {
      const Number product = static_cast<Number>(pixel[c]) * weight;
      if constexpr (kArithmetic == Arithmetic::from_shorts_linear) {
        total[c] += product >> 16;
      } else {
        total[c] += product;
      }
    }
  }

  INFERRY_KERNEL auto result(const Stage::Pass& pass) const {
    const auto channel = [&](int c) {
      if constexpr (kArithmetic == Arithmetic::to_floats) {
        return total[c];
      } else if constexpr (kArithmetic == Arithmetic::from_floats) {
        return to_byte(static_cast<int>(rintf(total[c] * pass.scale)));
      } else if constexpr (kArithmetic == Arithmetic::from_shorts_linear) {
        return to_byte((total[c] + 2) >> 2);
      } else if constexpr (kArithmetic == Arithmetic::to_shorts) {
        return clamped((total[c] + pass.bias) >> pass.shift, INT16_MIN, INT16_MAX);
      } else {
        return to_byte((total[c] + pass.bias) >> pass.shift);
      }
    };
    return std::array{channel(0), channel(1), channel(2)};
  }
};

/// A thread makes one output on four lines at once, which share its weights. The lines lie far
/// apart, so that neighbouring threads touch neighbouring memory.
template <bool kAcross, Arithmetic kArithmetic, class Reader, class Writer>
INFERRY_KERNEL void resample(const Stage& stage, const int32_t* tables, const Reader& read,
                             const Writer& writer, Rect area, int thread) {
  constexpr int kLines = 4;
  const Stage::Pass pass = stage.pass;
  const int last_input = (kAcross ? stage.input.width : stage.input.height) - 1;
  const int first_line = kAcross ? area.top : area.left;
  const int lines = kAcross ? area.height : area.width;
  const int last_line = first_line + lines - 1;
  const int gap = (lines + kLines - 1) / kLines;
  const int columns = kAcross ? area.width : gap;
  const int items = columns * (kAcross ? gap : area.height);

  for (int item = thread; item < items; item += kBlockThreads) {
    const int output = kAcross ? area.left + item % columns : area.top + item / columns;
    const int line = first_line + (kAcross ? item / columns : item % columns);
    const int32_t* entry = tables + pass.table + output;
    const int first = *entry;
    std::array<Sum<kArithmetic>, kLines> sums{};
    for (int tap = 0; tap < pass.taps; ++tap) {
      entry += pass.outputs;
      const auto weight = same_bits<typename Sum<kArithmetic>::Number>(*entry);
      const int64_t input = kArithmetic == Arithmetic::from_shorts_linear
                                ? clamped(first + tap, 0, last_input)
                                : int64_t{first} + tap;
      INFERRY_UNROLL
      for (int i = 0; i < kLines; ++i) {
        const int other = std::min(line + i * gap, last_line);
        sums[i].add(kAcross ? read(input, other) : read(other, input), weight);
      }
    }
    INFERRY_UNROLL
    for (int i = 0; i < kLines; ++i) {
      const int other = line + i * gap;
      if (other <= last_line)
        writer.write(kAcross ? output : other, kAcross ? other : output, sums[i].result(pass));
    }
  }
}

}  // namespace inferry::kernels
