#pragma once

#include <span>

#include "draw/color.hpp"
#include "draw/lettering.hpp"
#include "inferry/geometry.hpp"

namespace inferry::drawing {

/// A rectangle at any angle. With round corners it is also a stroke or a dot.
struct Slab {
  Point center;
  double length = 0;
  double thickness = 0;
  double radius = 0;
  Point along{1, 0};  ///< A unit vector.

  static Slab of(Rect rect, double radius);
  /// From `start` to `end`, with square corners.
  static Slab between(Point start, Point end, double thickness);
};

/// Antialiased drawing on RGB pixels. Shapes may lie anywhere; one that is not finite is left out.
class Canvas {
 public:
  /// Draws on `pixels` itself, which is contiguous.
  explicit Canvas(const Tensor& pixels);

  Size size() const { return size_; }
  uint8_t* pixel(int x, int y) const { return data_ + 3 * (int64_t{y} * size_.width + x); }

  void fill(const Slab& slab, Color color, double opacity = 1) const;
  void dot(Point center, double diameter, Color color) const;
  void line(Point start, Point end, double width, Color color) const;
  void outline(std::span<const Point> corners, double width, Color color) const;
  /// Starts at `left`, halfway up a capital letter.
  void write(const Lettering& text, Point left, Color color, Point along = {1, 0}) const;

 private:
  template <class Coverage>
  void shade(const Slab& slab, Color color, const Coverage& coverage) const;

  uint8_t* data_;
  Size size_;
};

}  // namespace inferry::drawing
