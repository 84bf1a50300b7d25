#include "tasks/text/order.hpp"

#include <algorithm>
#include <cmath>

#include "tasks/crop.hpp"

namespace inferry {
namespace {

/// From the start of the line to its end.
Point course(const ReadLine& read) {
  const Point start = read.line.polygon[read.quarter_turns % 4];
  const Point end = read.line.polygon[(read.quarter_turns + 1) % 4];
  return {end.x - start.x, end.y - start.y};
}

/// The mean course of the lines that are turned as most of the text is.
Point page_direction(std::span<const ReadLine> lines) {
  std::array<Point, 4> sums{};
  for (const ReadLine& read : lines) {
    Point& sum = sums.at(read.quarter_turns % 4);
    sum = {sum.x + course(read).x, sum.y + course(read).y};
  }
  const Point most = std::ranges::max(sums, {}, [](Point sum) { return distance({}, sum); });
  const double length = distance({}, most);
  return length > 0 ? Point{most.x / length, most.y / length} : Point{1, 0};
}

bool is_mostly_leftward(std::span<const ReadLine> lines) {
  return 2 * std::ranges::count_if(
                 lines, [](const ReadLine& read) { return runs_leftward(read.line.text); }) >
         std::ssize(lines);
}

struct Placed {
  double along;
  double down;
  double thickness;
  TextLine* line;
};

}  // namespace

bool runs_leftward(std::string_view letter) {
  const auto within = [&](std::string_view first, std::string_view end) {
    return letter >= first && letter < end;
  };
  // Arabic's digits run from left to right.
  if (within("\u0660", "\u066D") || within("\u06F0", "\u06FA")) return false;
  return within("\u0590", "\u0900") || within("\uFB1D", "\uFE00") || within("\uFE70", "\uFEFD");
}

std::vector<TextLine> in_reading_order(std::vector<ReadLine> lines) {
  const Point unit = page_direction(lines);
  const double sign = is_mostly_leftward(lines) ? -1 : 1;
  std::vector<Placed> all;
  for (ReadLine& read : lines) {
    const auto& corners = read.line.polygon;
    const Point centre{(corners[0].x + corners[2].x) / 2, (corners[0].y + corners[2].y) / 2};
    all.push_back(
        {sign * (centre.x * unit.x + centre.y * unit.y), centre.y * unit.x - centre.x * unit.y,
         std::min(distance(corners[0], corners[1]), distance(corners[1], corners[2])), &read.line});
  }
  std::ranges::stable_sort(all, {}, &Placed::down);
  for (auto row = all.begin(); row != all.end();) {
    const auto end = std::find_if(row + 1, all.end(), [&](const Placed& next) {
      return next.down - row->down > std::min(next.thickness, row->thickness) / 2;
    });
    std::ranges::stable_sort(row, end, {}, &Placed::along);
    row = end;
  }
  std::vector<TextLine> ordered;
  ordered.reserve(all.size());
  for (const Placed& placed : all) ordered.push_back(std::move(*placed.line));
  return ordered;
}

}  // namespace inferry
