#pragma once

#include "image/rows.hpp"

namespace inferry {

/// Turns indices of 1, 2, 4 or 8 bits, packed from each byte's high end, into pixels.
class Palette {
 public:
  using Color = std::array<uint8_t, 4>;  ///< RGBA.

  /// Indices past `colors` are black.
  Palette(int bits, std::span<const Color> colors);
  /// From black to white, or the reverse. One level may be transparent.
  static Palette grey_ramp(int bits, bool inverted, int transparent_level = -1);

  /// Grey if all the colours are grey and opaque.
  const PixelLayout& layout() const { return layout_; }
  size_t buffer_bytes(int width) const { return layout_.bytes(width + 16); }

  /// Expands `width` pixels from index `left` on into `buffer`, and returns the first of them.
  const uint8_t* expand(const uint8_t* indices, int left, int width, uint8_t* buffer) const;

 private:
  int per_byte_;
  PixelLayout layout_;
  Buffer table_;  // The pixels of each possible byte.
};

}  // namespace inferry
