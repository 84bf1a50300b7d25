#include "preprocess/geometry.hpp"

#include <algorithm>
#include <cmath>

#include "core/fail.hpp"

namespace inferry {

Matrix product(const Matrix& first, const Matrix& second) {
  Matrix result{};
  for (size_t i = 0; i < 9; ++i) {
    for (size_t k = 0; k < 3; ++k) result[i] += first[i / 3 * 3 + k] * second[k * 3 + i % 3];
  }
  return result;
}

std::optional<Matrix> inverse(const Matrix& matrix) {
  const auto at = [&](size_t row, size_t column) { return matrix[row % 3 * 3 + column % 3]; };
  const auto cofactor = [&](size_t row, size_t column) {
    return at(row + 1, column + 1) * at(row + 2, column + 2) -
           at(row + 1, column + 2) * at(row + 2, column + 1);
  };
  const double determinant =
      at(0, 0) * cofactor(0, 0) + at(0, 1) * cofactor(0, 1) + at(0, 2) * cofactor(0, 2);
  if (!std::isnormal(determinant)) return std::nullopt;
  Matrix result{};
  for (size_t i = 0; i < 9; ++i) result[i] = cofactor(i % 3, i / 3) / determinant;
  return result;
}

Point transformed(const Matrix& matrix, Point point) {
  const auto row = [&](size_t first) {
    return matrix[first] * point.x + matrix[first + 1] * point.y + matrix[first + 2];
  };
  return {row(0) / row(6), row(3) / row(6)};
}

Rect intersection(Rect first, Rect second) {
  const int left = std::max(first.left, second.left);
  const int top = std::max(first.top, second.top);
  return {left, top, std::min(first.right(), second.right()) - left,
          std::min(first.bottom(), second.bottom()) - top};
}

std::array<Rect, 4> frame_around(Rect inner, Rect outer) {
  return {Rect{outer.left, outer.top, outer.width, inner.top - outer.top},
          Rect{outer.left, inner.top, inner.left - outer.left, inner.height},
          Rect{inner.right(), inner.top, outer.right() - inner.right(), inner.height},
          Rect{outer.left, inner.bottom(), outer.width, outer.bottom() - inner.bottom()}};
}

Point Mapping::to_original(Point in_output) const { return transformed(matrix, in_output); }

Point Mapping::to_output(Point in_original) const {
  const auto forward = inverse(matrix);
  if (!forward) fail(ErrorCode::invalid_argument, "the mapping has no inverse");
  return transformed(*forward, in_original);
}

}  // namespace inferry
