#pragma once

#include <array>
#include <cstdint>

namespace inferry::drawing {

using Color = std::array<uint8_t, 3>;

constexpr Color kWhite = {255, 255, 255};
constexpr Color kDark = {17, 20, 26};

/// The same for an id in every picture, and far from those of the ids next to it.
Color class_color(int id);
/// White or dark, whichever reads better on `background`.
Color ink_on(Color background);
/// From dark violet at 0 to pale yellow at 255, always growing lighter.
const std::array<Color, 256>& ramp();

/// Lays `color` over an RGB pixel. `weight` is 0 to 256.
inline void blend(uint8_t* pixel, Color color, int weight) {
  for (int channel = 0; channel < 3; ++channel)
    pixel[channel] = (pixel[channel] * (256 - weight) + color[channel] * weight + 128) >> 8;
}

}  // namespace inferry::drawing
