#pragma once

#include <cmath>

#include "inferry/picture.hpp"
#include "inferry/result.hpp"

namespace inferry {

/// The part of [height, width, 3] pixels inside four corners, turned so that the first is at the
/// top left and the second at the top right. An upright rectangle of whole pixels is a view. Any
/// other is warped as in PaddleOCR.
Tensor cut_out(const Tensor& pixels, std::span<const Point> corners, const Limits& limits);

/// The object's rotated box, or its box to the nearest pixels, with `margin` times its size added
/// on each side.
std::vector<Point> outline_of(const Object& object, double margin, Size picture);

inline std::vector<Point> corners_of(Size size) {
  const double width = size.width;
  const double height = size.height;
  return {{0, 0}, {width, 0}, {width, height}, {0, height}};
}

inline double distance(Point from, Point to) { return std::hypot(to.x - from.x, to.y - from.y); }

}  // namespace inferry
