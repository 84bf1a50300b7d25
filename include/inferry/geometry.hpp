#pragma once

#include <array>
#include <cstdint>

#include "inferry/export.hpp"

namespace inferry {

/// Sizes are always height first.
struct Size {
  int height = 0;
  int width = 0;

  int64_t area() const { return int64_t{height} * width; }
  bool operator==(const Size&) const = default;
};

/// Whole pixels.
struct Rect {
  int left = 0;
  int top = 0;
  int width = 0;
  int height = 0;

  int right() const { return left + width; }
  int bottom() const { return top + height; }
  Size size() const { return {height, width}; }
  bool empty() const { return width <= 0 || height <= 0; }
  bool operator==(const Rect&) const = default;
};

/// A position in pixels. The top left pixel spans 0 to 1 on both axes.
struct Point {
  double x = 0;
  double y = 0;
};

/// A 3 x 3 matrix, row by row, that acts on (x, y, 1).
using Matrix = std::array<double, 9>;

/// How a preprocessed picture relates to the upright original.
struct INFERRY_API Mapping {
  Size original;
  Size output;    ///< Without any padding to the size of the batch.
  Rect content;   ///< The part of the output that is not trailing padding.
  Matrix matrix;  ///< From output positions to original ones.

  Point to_original(Point in_output) const;
  Point to_output(Point in_original) const;
};

}  // namespace inferry
