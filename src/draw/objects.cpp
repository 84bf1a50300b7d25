#include <optional>
#include <ranges>

#include "draw/answers.hpp"
#include "draw/regions.hpp"
#include "draw/skeleton.hpp"
#include "draw/tags.hpp"

namespace inferry::drawing {
namespace {

/// The whole pixels of a box that are in the picture, with room for its line.
std::optional<Rect> visible(const Box& box, Size picture, int line) {
  const bool is_inside = box.x1 <= box.x2 && box.y1 <= box.y2 && box.x2 >= 0 && box.y2 >= 0 &&
                         box.x1 <= picture.width && box.y1 <= picture.height;
  if (!is_inside) return std::nullopt;
  const auto pixel = [](double position, int side) {
    return static_cast<int>(std::lround(std::clamp<double>(position, 0, side)));
  };
  const int left = pixel(box.x1 - line / 2.0, picture.width);
  const int top = pixel(box.y1 - line / 2.0, picture.height);
  return Rect{left, top, std::max(line, pixel(box.x2 + line / 2.0, picture.width) - left),
              std::max(line, pixel(box.y2 + line / 2.0, picture.height) - top)};
}

/// Where a line must run to fill the outermost pixels of `rect` exactly.
std::vector<Point> corners_within(Rect rect, int line) {
  const double inset = line / 2.0;
  return {{rect.left + inset, rect.top + inset},
          {rect.right() - inset, rect.top + inset},
          {rect.right() - inset, rect.bottom() - inset},
          {rect.left + inset, rect.bottom() - inset}};
}

Tag tag_of(const Object& object, Rect subject, Size picture, int line) {
  // The corners of a rotated box's bounds may be far from it, so its tag goes to its highest point.
  if (!object.polygon.empty()) {
    Point highest = object.polygon[0];
    for (const Point corner : object.polygon) {
      if (corner.y < highest.y) highest = corner;
    }
    const auto x = static_cast<float>(std::clamp<double>(highest.x, 0, picture.width));
    const auto y = static_cast<float>(std::clamp<double>(highest.y, 0, picture.height));
    subject = visible({x, y, x, y}, picture, line).value_or(subject);
  }
  Tag tag{subject, class_color(object.id), {object.label, score_text(object.score)}};
  if (!object.classes.empty()) {
    tag.words.back() += " ·";
    tag.words.push_back(object.classes[0].label);
    tag.words.push_back(score_text(object.classes[0].score));
  }
  return tag;
}

}  // namespace

void draw_objects(const Canvas& canvas, std::span<const Object> objects) {
  const Style style(canvas.size(), objects.size());
  std::vector<Region> regions;
  for (const Object& object : objects) {
    if (object.mask) regions.push_back({&*object.mask, class_color(object.id)});
  }
  draw_regions(canvas, std::move(regions), style.line);

  // The best object is drawn last, on top, and its tag has the first choice of a place.
  std::vector<Tag> tags;
  for (const Object& object : std::views::reverse(objects)) {
    const Color color = class_color(object.id);
    if (const auto rect = visible(object.box, canvas.size(), style.line)) {
      canvas.outline(object.polygon.empty() ? corners_within(*rect, style.line) : object.polygon,
                     style.line, color);
      tags.push_back(tag_of(object, *rect, canvas.size(), style.line));
    }
    draw_keypoints(canvas, object, style.line, color);
  }
  std::ranges::reverse(tags);
  draw_tags(canvas, style, tags);
}

}  // namespace inferry::drawing
