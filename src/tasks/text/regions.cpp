#include "tasks/text/regions.hpp"

#include <algorithm>
#include <cmath>
#include <numeric>

#include "tasks/heads/kernels.hpp"

namespace inferry {
namespace {

/// Pixels of one row, from `first` to `last`.
struct Strip {
  int y;
  int first;
  int last;
};

std::vector<Strip> strips_above(std::span<const float> row, int y, float threshold) {
  std::vector<Strip> strips;
  for (size_t x = 0; (x = find_side(row, x, threshold, true)) < row.size();) {
    const size_t end = find_side(row, x, threshold, false);
    strips.push_back({y, static_cast<int>(x), static_cast<int>(end) - 1});
    x = end;
  }
  return strips;
}

/// The strips of a row and of the one above it, each a pixel longer, as strips of row `y`.
std::vector<Strip> dilated(const std::vector<Strip>& above, const std::vector<Strip>& own, int y,
                           int width) {
  std::vector<Strip> both;
  std::ranges::merge(above, own, std::back_inserter(both), {}, &Strip::first, &Strip::first);
  std::vector<Strip> strips;
  for (const Strip& strip : both) {
    const int last = std::min(strip.last + 1, width - 1);
    if (!strips.empty() && strip.first <= strips.back().last + 1) {
      strips.back().last = std::max(strips.back().last, last);
    } else {
      strips.push_back({y, strip.first, last});
    }
  }
  return strips;
}

/// Strips in reading order, joined into regions as each row is added.
class Regions {
 public:
  void add_row(const std::vector<Strip>& row) {
    const size_t row_start = strips_.size();
    size_t above = last_row_start_;
    for (const Strip& strip : row) {
      const size_t own = strips_.size();
      strips_.push_back(strip);
      parents_.push_back(own);
      while (above < row_start && strips_[above].last < strip.first - 1) ++above;
      for (size_t i = above; i < row_start && strips_[i].first <= strip.last + 1; ++i) {
        const size_t first = root(i);
        const size_t second = root(own);
        parents_[std::max(first, second)] = std::min(first, second);
      }
    }
    last_row_start_ = row_start;
  }

  /// The ends of each region's strips, by row and then by column.
  std::vector<std::vector<Point>> edges() {
    std::vector<std::vector<Point>> all;
    std::vector<size_t> numbers(strips_.size());
    for (size_t i = 0; i < strips_.size(); ++i) {
      if (root(i) == i) {
        numbers[i] = all.size();
        all.emplace_back();
      }
      const auto [y, first, last] = strips_[i];
      auto& points = all[numbers[root(i)]];
      points.insert(points.end(), {{1.0 * first, 1.0 * y}, {1.0 * last, 1.0 * y}});
    }
    return all;
  }

 private:
  size_t root(size_t index) {
    while (parents_[index] != index) index = parents_[index] = parents_[parents_[index]];
    return index;
  }

  std::vector<Strip> strips_;
  std::vector<size_t> parents_;
  size_t last_row_start_ = 0;
};

/// The monotone chain, for points that are sorted already.
std::vector<Point> convex_hull(const std::vector<Point>& points) {
  std::vector<Point> hull;
  const auto add_side = [&](auto next, const auto& end) {
    const size_t start = hull.size();
    for (; next != end; ++next) {
      for (; hull.size() >= start + 2; hull.pop_back()) {
        const Point a = hull[hull.size() - 2];
        const Point b = hull.back();
        if ((b.x - a.x) * (next->y - a.y) > (b.y - a.y) * (next->x - a.x)) break;
      }
      hull.push_back(*next);
    }
    hull.pop_back();
  };
  add_side(points.begin(), points.end());
  add_side(points.rbegin(), points.rend());
  return hull;
}

/// One of its sides lies along an edge of the hull.
Slab smallest_around(const std::vector<Point>& hull) {
  Slab best{hull[0], {1, 0}, 0, 0};
  double least_area = HUGE_VAL;
  for (size_t i = 0; i < hull.size(); ++i) {
    const Point next = hull[(i + 1) % hull.size()];
    const double norm = std::hypot(next.x - hull[i].x, next.y - hull[i].y);
    if (norm == 0) continue;
    const Point unit{(next.x - hull[i].x) / norm, (next.y - hull[i].y) / norm};
    Point low{HUGE_VAL, HUGE_VAL};
    Point high{-HUGE_VAL, -HUGE_VAL};
    for (const Point point : hull) {
      const Point turned{point.x * unit.x + point.y * unit.y, point.y * unit.x - point.x * unit.y};
      low = {std::min(low.x, turned.x), std::min(low.y, turned.y)};
      high = {std::max(high.x, turned.x), std::max(high.y, turned.y)};
    }
    const double area = (high.x - low.x) * (high.y - low.y);
    if (area >= least_area) continue;
    least_area = area;
    const Point middle{(low.x + high.x) / 2, (low.y + high.y) / 2};
    best = {{middle.x * unit.x - middle.y * unit.y, middle.x * unit.y + middle.y * unit.x},
            unit,
            high.x - low.x,
            high.y - low.y};
  }
  return best;
}

}  // namespace

std::array<Point, 4> Slab::corners() const {
  const auto corner = [&](double along, double across) {
    return Point{centre.x + along * length * direction.x - across * thickness * direction.y,
                 centre.y + along * length * direction.y + across * thickness * direction.x};
  };
  std::array all = {corner(-0.5, -0.5), corner(0.5, -0.5), corner(0.5, 0.5), corner(-0.5, 0.5)};
  std::ranges::sort(all, {}, &Point::x);
  const auto [top_left, bottom_left] = std::ranges::minmax(all[0], all[1], {}, &Point::y);
  const auto [top_right, bottom_right] = std::ranges::minmax(all[2], all[3], {}, &Point::y);
  return {top_left, top_right, bottom_right, bottom_left};
}

std::vector<Slab> find_regions(std::span<const float> map, Size size, float threshold,
                               bool dilate) {
  Regions regions;
  std::vector<Strip> above;
  for (int y = 0; y < size.height; ++y) {
    auto own =
        strips_above(map.subspan(static_cast<size_t>(y) * size.width, size.width), y, threshold);
    regions.add_row(dilate ? dilated(above, own, y, size.width) : own);
    above = std::move(own);
  }
  std::vector<Slab> slabs;
  for (const auto& points : regions.edges()) slabs.push_back(smallest_around(convex_hull(points)));
  return slabs;
}

double mean_inside(std::span<const float> map, Size size, const Slab& slab) {
  // Whole corners, and an outline that counts as inside, as when OpenCV fills the polygon.
  auto corners = slab.corners();
  for (Point& corner : corners) corner = {std::floor(corner.x + 1e-6), std::floor(corner.y + 1e-6)};
  const auto [top, bottom] = std::ranges::minmax(corners, {}, &Point::y);
  const auto index = [](double position, int side) {
    return std::clamp<int64_t>(std::lrint(position), 0, side - 1);
  };
  double sum = 0;
  int64_t count = 0;
  for (int64_t row = index(top.y, size.height); row <= index(bottom.y, size.height); ++row) {
    const auto y = static_cast<double>(row);
    double left = HUGE_VAL;
    double right = -HUGE_VAL;
    for (size_t i = 0; i < 4; ++i) {
      const auto [from, to] = std::ranges::minmax(corners[i], corners[(i + 1) % 4], {}, &Point::y);
      if (y < from.y || y > to.y) continue;
      for (const double edge : {-0.5, 0.5}) {
        const double share = to.y > from.y
                                 ? std::clamp((y + edge - from.y) / (to.y - from.y), 0.0, 1.0)
                                 : edge + 0.5;
        left = std::min(left, std::lerp(from.x, to.x, share));
        right = std::max(right, std::lerp(from.x, to.x, share));
      }
    }
    if (left > right) continue;
    const float* first = &map[row * size.width + index(left, size.width)];
    const float* end = &map[row * size.width + index(right, size.width)] + 1;
    sum += std::reduce(first, end, 0.F);
    count += end - first;
  }
  return count > 0 ? sum / static_cast<double>(count) : 0;
}

}  // namespace inferry
