#pragma once

#include <cstdint>
#include <span>
#include <string_view>

#include "inferry/geometry.hpp"

namespace inferry {

/// How a picture is stored. To find an upright position in the stored picture, mirror it along the
/// flipped axes, and then swap x and y if `transposed`.
struct Orientation {
  bool transposed = false;
  bool flip_x = false;
  bool flip_y = false;

  /// Values outside 1 to 8 mean upright.
  static Orientation from_exif(int value);

  Size upright(Size stored) const {
    return transposed ? Size{stored.width, stored.height} : stored;
  }
  Rect stored(Rect window, Size upright_size) const;
  bool operator==(const Orientation&) const = default;
};

/// The orientation in an EXIF block or, failing that, in an XMP packet. Either may be empty.
/// Damaged metadata counts as none, as it does in viewers.
Orientation read_orientation(std::span<const uint8_t> exif, std::string_view xmp);

}  // namespace inferry
