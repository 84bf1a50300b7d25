#include "draw/skeleton.hpp"

#include <algorithm>

namespace inferry::drawing {
namespace {

constexpr float kLowestScore = 0.5F;

// COCO's order is the nose, and then left and right of: eye, ear, shoulder, elbow, wrist, hip,
// knee and ankle.
constexpr size_t kBodyPoints = 17;
constexpr auto kBones = std::to_array<std::array<size_t, 2>>({{5, 6},
                                                              {11, 12},
                                                              {5, 11},
                                                              {6, 12},
                                                              {11, 13},
                                                              {12, 14},
                                                              {13, 15},
                                                              {14, 16},
                                                              {5, 7},
                                                              {6, 8},
                                                              {7, 9},
                                                              {8, 10},
                                                              {3, 5},
                                                              {4, 6},
                                                              {0, 1},
                                                              {0, 2},
                                                              {1, 3},
                                                              {2, 4}});

constexpr Color kLeft = {255, 159, 28};
constexpr Color kRight = {46, 226, 170};
constexpr Color kMiddle = {255, 232, 110};

Color side_color(size_t point) {
  if (point == 0) return kMiddle;
  return point % 2 == 1 ? kLeft : kRight;
}

}  // namespace

void draw_keypoints(const Canvas& canvas, const Object& object, int line_width, Color color) {
  const std::vector<Keypoint>& points = object.keypoints;
  const bool is_body = points.size() == kBodyPoints;
  const auto is_sure = [&](size_t i) { return points[i].score >= kLowestScore; };
  const auto at = [&](size_t i) { return Point{points[i].x, points[i].y}; };
  // Full-sized marks would bury a distant figure, or a face with many points.
  const double extent = std::max(object.box.x2 - object.box.x1, object.box.y2 - object.box.y1);
  const double fitting = extent / std::max<size_t>(50, 2 * points.size());
  const double width = fitting > 1 ? std::min(fitting, 1.25 * line_width) : 1;

  if (is_body) {
    for (const auto& [from, to] : kBones) {
      if (!is_sure(from) || !is_sure(to)) continue;
      const Color side = side_color(from) == side_color(to) ? side_color(to) : kMiddle;
      canvas.line(at(from), at(to), width, side);
    }
  }
  for (size_t i = 0; i < points.size(); ++i) {
    if (!is_sure(i)) continue;
    canvas.dot(at(i), 3.2 * width, kWhite);
    canvas.dot(at(i), 2.2 * width, is_body ? side_color(i) : color);
  }
}

}  // namespace inferry::drawing
