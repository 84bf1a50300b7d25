#include "tasks/crop.hpp"

#include <algorithm>

#include "core/fail.hpp"
#include "image/decoder.hpp"
#include "inferry/preprocess.hpp"
#include "preprocess/geometry.hpp"

namespace inferry {
namespace {

/// From the unit square to the corners.
Matrix projection(std::span<const Point> corners) {
  const auto [a, b, c, d] = std::array{corners[0], corners[1], corners[2], corners[3]};
  const Point skew{a.x - b.x + c.x - d.x, a.y - b.y + c.y - d.y};
  const Point right{b.x - c.x, b.y - c.y};
  const Point down{d.x - c.x, d.y - c.y};
  const double area = right.x * down.y - down.x * right.y;
  const double g = (skew.x * down.y - down.x * skew.y) / area;
  const double h = (right.x * skew.y - skew.x * right.y) / area;
  return {b.x - a.x + g * b.x,
          d.x - a.x + h * d.x,
          a.x,
          b.y - a.y + g * b.y,
          d.y - a.y + h * d.y,
          a.y,
          g,
          h,
          1};
}

std::optional<Tensor> as_view(const Tensor& pixels, std::span<const Point> corners) {
  const auto [a, b, c, d] = std::array{corners[0], corners[1], corners[2], corners[3]};
  const bool is_upright =
      a.y == b.y && b.x == c.x && c.y == d.y && d.x == a.x && a.x < c.x && a.y < c.y;
  const auto is_edge = [](double value, int64_t side) {
    return value == std::floor(value) && value >= 0 && value <= static_cast<double>(side);
  };
  const Shape& shape = pixels.shape();
  if (!is_upright || !is_edge(a.x, shape[1]) || !is_edge(c.x, shape[1]) ||
      !is_edge(a.y, shape[0]) || !is_edge(c.y, shape[0]))
    return std::nullopt;
  return pixels.slice(0, std::lrint(a.y), std::lrint(c.y))
      .slice(1, std::lrint(a.x), std::lrint(c.x));
}

}  // namespace

Tensor cut_out(const Tensor& pixels, std::span<const Point> corners, const Limits& limits) {
  if (auto view = as_view(pixels, corners)) return *std::move(view);
  const auto side = [&](size_t first) {
    const double longer = std::max(distance(corners[first], corners[first + 1]),
                                   distance(corners[first + 2], corners[(first + 3) % 4]));
    return static_cast<int64_t>(std::clamp(longer, 1.0, 2.0 * Limits::kMaxSide));
  };
  const Size size = checked_size(side(1), side(0), limits, "a crop");
  const Matrix to_corners =
      product(projection(corners), scale_and_shift({1.0 / size.width, 1.0 / size.height}, {0, 0}));
  // Corners in one line enclose nothing, and any strip from there does as well as another.
  const Matrix matrix = inverse(to_corners).value_or(translation(-corners[0].x, -corners[0].y));
  const Preprocess straighten({Warp{.matrix = {matrix.begin(), matrix.end()},
                                    .size = size,
                                    .filter = Filter::bicubic,
                                    .border = Warp::Border::replicate}},
                              {.dtype = DType::uint8, .layout = Layout::nhwc},
                              {.threads = 1, .limits = limits, .device = pixels.device()});
  return straighten(pixels).pixels.select(0, 0);
}

std::vector<Point> outline_of(const Object& object, double margin, Size picture) {
  if (object.polygon.size() == 4) {
    std::vector<Point> corners = object.polygon;
    const Point centre{(corners[0].x + corners[2].x) / 2, (corners[0].y + corners[2].y) / 2};
    for (Point& corner : corners)
      corner = {corner.x + 2 * margin * (corner.x - centre.x),
                corner.y + 2 * margin * (corner.y - centre.y)};
    return corners;
  }
  const auto edges = [&](double low, double high, int side) {
    const double more = margin * (high - low);
    const double start = std::clamp(std::nearbyint(low - more), 0.0, side - 1.0);
    return std::pair(start, std::clamp(std::nearbyint(high + more), start + 1, 1.0 * side));
  };
  const auto [left, right] = edges(object.box.x1, object.box.x2, picture.width);
  const auto [top, bottom] = edges(object.box.y1, object.box.y2, picture.height);
  return {{left, top}, {right, top}, {right, bottom}, {left, bottom}};
}

}  // namespace inferry
