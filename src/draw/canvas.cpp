#include "draw/canvas.hpp"

#include <algorithm>
#include <cmath>

namespace inferry::drawing {
namespace {

// Within this, a double still tells where a shape's edge crosses a pixel.
constexpr double kFarthest = 1e12;

struct Interval {
  double low;
  double high;

  /// Keeps the part where |slope * t + offset| <= reach.
  void narrow(double slope, double offset, double reach) {
    if (std::abs(slope) < 1 / kFarthest) {
      if (std::abs(offset) > reach) high = low - 1;
      return;
    }
    const double middle = -offset / slope;
    const double half = reach / std::abs(slope);
    low = std::max(low, middle - half);
    high = std::min(high, middle + half);
  }

  /// Visits the pixels whose centres are inside.
  template <class Visit>
  void for_each(const Visit& visit) const {
    if (low > high) return;
    const int last = static_cast<int>(std::floor(high - 0.5));
    for (int index = static_cast<int>(std::ceil(low - 0.5)); index <= last; ++index) visit(index);
  }
};

bool is_drawable(const Slab& slab) {
  const std::array numbers = {slab.center.x,  slab.center.y, slab.length,
                              slab.thickness, slab.along.x,  slab.along.y};
  return std::ranges::all_of(numbers, [](double number) { return std::abs(number) < kFarthest; });
}

}  // namespace

Slab Slab::of(Rect rect, double radius) {
  return {{rect.left + rect.width / 2.0, rect.top + rect.height / 2.0},
          static_cast<double>(rect.width),
          static_cast<double>(rect.height),
          radius};
}

Slab Slab::between(Point start, Point end, double thickness) {
  const double length = std::hypot(end.x - start.x, end.y - start.y);
  Slab slab{{(start.x + end.x) / 2, (start.y + end.y) / 2}, length, thickness};
  if (length > 0) slab.along = {(end.x - start.x) / length, (end.y - start.y) / length};
  return slab;
}

Canvas::Canvas(const Tensor& pixels)
    : data_(pixels.values<uint8_t>().data()),
      size_{static_cast<int>(pixels.shape()[0]), static_cast<int>(pixels.shape()[1])} {}

/// `coverage(u, v)` is 0 to 1 at a position along and across the slab, from its centre.
template <class Coverage>
void Canvas::shade(const Slab& slab, Color color, const Coverage& coverage) const {
  if (!is_drawable(slab)) return;
  const Point center = slab.center;
  const Point along = slab.along;
  const double reach_u = slab.length / 2 + 0.5;
  const double reach_v = slab.thickness / 2 + 0.5;
  Interval rows{0, static_cast<double>(size_.height)};
  rows.narrow(1, -center.y, reach_u * std::abs(along.y) + reach_v * std::abs(along.x));
  rows.for_each([&](int y) {
    const double u0 = (y + 0.5 - center.y) * along.y - center.x * along.x;
    const double v0 = (y + 0.5 - center.y) * along.x + center.x * along.y;
    Interval columns{0, static_cast<double>(size_.width)};
    columns.narrow(along.x, u0, reach_u);
    columns.narrow(-along.y, v0, reach_v);
    columns.for_each([&](int x) {
      const double covered = coverage(u0 + (x + 0.5) * along.x, v0 - (x + 0.5) * along.y);
      blend(pixel(x, y), color, static_cast<int>(256 * covered));
    });
  });
}

void Canvas::fill(const Slab& slab, Color color, double opacity) const {
  const double radius = std::min({slab.radius, slab.length / 2, slab.thickness / 2});
  shade(slab, color, [&](double u, double v) {
    const double past_u = std::abs(u) - slab.length / 2 + radius;
    const double past_v = std::abs(v) - slab.thickness / 2 + radius;
    const double distance = past_u > 0 && past_v > 0 ? std::sqrt(past_u * past_u + past_v * past_v)
                                                     : std::max(past_u, past_v);
    return opacity * std::clamp(0.5 + radius - distance, 0.0, 1.0);
  });
}

void Canvas::dot(Point center, double diameter, Color color) const {
  line(center, center, diameter, color);
}

void Canvas::line(Point start, Point end, double width, Color color) const {
  Slab slab = Slab::between(start, end, width);
  slab.length += width;
  slab.radius = width / 2;
  fill(slab, color);
}

void Canvas::outline(std::span<const Point> corners, double width, Color color) const {
  for (size_t i = 0; i < corners.size(); ++i)
    line(corners[i], corners[(i + 1) % corners.size()], width, color);
}

void Canvas::write(const Lettering& text, Point left, Color color, Point along) const {
  if (text.width() == 0) return;
  const auto* ink = text.ink().data<const uint8_t>();
  const int width = text.width();
  const auto height = static_cast<int>(text.ink().shape()[0]);
  const auto at = [&](int x, int y) -> double {
    return x >= 0 && x < width && y >= 0 && y < height ? ink[int64_t{y} * width + x] : 0;
  };
  const Point right{left.x + width * along.x, left.y + width * along.y};
  shade(Slab::between(left, right, height), color, [&](double u, double v) {
    const double x = u + (width - 1) / 2.0;
    const double y = v + (height - 1) / 2.0;
    const auto column = static_cast<int>(std::floor(x));
    const auto row = static_cast<int>(std::floor(y));
    const auto across = [&](int line) {
      return at(column, line) + (at(column + 1, line) - at(column, line)) * (x - column);
    };
    return (across(row) + (across(row + 1) - across(row)) * (y - row)) / 255;
  });
}

}  // namespace inferry::drawing
