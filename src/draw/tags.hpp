#pragma once

#include <string>

#include "draw/canvas.hpp"
#include "draw/style.hpp"

namespace inferry::drawing {

/// A label for something in the picture.
struct Tag {
  Rect subject;
  Color color;
  /// Names and scores by turns. They go from left to right, whatever their script.
  std::vector<std::string> words;
};

/// Puts each tag by its subject, inside the picture and off the earlier ones. One for which there
/// is no room is left out.
void draw_tags(const Canvas& canvas, const Style& style, std::span<const Tag> tags);

}  // namespace inferry::drawing
