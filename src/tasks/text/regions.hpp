#pragma once

#include <span>
#include <vector>

#include "inferry/geometry.hpp"

namespace inferry {

/// A rectangle at any angle, in pixel indices.
struct Slab {
  Point centre;
  Point direction;  ///< Of its length, as a unit vector.
  double length;
  double thickness;

  /// Clockwise from the top left, by PaddleOCR's rule.
  std::array<Point, 4> corners() const;
};

/// The smallest rectangle around each 8-connected region of the values above `threshold`, top
/// first. With `dilate`, the regions first grow by a pixel to the right and down.
std::vector<Slab> find_regions(std::span<const float> map, Size size, float threshold, bool dilate);

/// The mean of the values inside a rectangle.
double mean_inside(std::span<const float> map, Size size, const Slab& slab);

}  // namespace inferry
