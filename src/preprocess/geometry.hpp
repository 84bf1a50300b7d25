#pragma once

#include <optional>

#include "inferry/geometry.hpp"

namespace inferry {

constexpr Matrix scale_and_shift(Point scale, Point shift) {
  return {scale.x, 0, shift.x, 0, scale.y, shift.y, 0, 0, 1};
}
constexpr Matrix translation(double x, double y) { return scale_and_shift({1, 1}, {x, y}); }

/// Applies `first` after `second`.
Matrix product(const Matrix& first, const Matrix& second);
std::optional<Matrix> inverse(const Matrix& matrix);
Point transformed(const Matrix& matrix, Point point);

Rect intersection(Rect first, Rect second);
constexpr Rect whole(Size size) { return {0, 0, size.width, size.height}; }
constexpr Rect shifted(Rect rect, int x, int y) {
  return {rect.left + x, rect.top + y, rect.width, rect.height};
}
/// The parts of `outer` around `inner`, which lies inside it. Some may be empty.
std::array<Rect, 4> frame_around(Rect inner, Rect outer);

}  // namespace inferry
