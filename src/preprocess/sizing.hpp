#pragma once

// The sizes and offsets that steps give, with each library's own rounding.

#include "inferry/picture.hpp"
#include "inferry/steps.hpp"

namespace inferry {

constexpr bool is_pillow(Library like) {
  return like == Library::pillow || like == Library::pillow13;
}

struct Resized {
  Size size;
  Point factor;  ///< Output pixels per input pixel.
};

/// Where a crop or pad puts its input: at `left` and `top`, which may be negative, of its output.
struct Placement {
  Size size;
  int left = 0;
  int top = 0;
};

Resized resized(const Resize& step, Size input, const Limits& limits);
Placement placed(const Crop& step, Size input);
Placement placed(const Pad& step, Size input);

}  // namespace inferry
