#pragma once

// What Paddle's dialects share.

#include "core/words.hpp"
#include "spec/dialects.hpp"

namespace inferry {

/// PaddleX wraps each library's config in a file of its own, and runs some steps differently.
inline bool is_paddlex(const Node& root) { return static_cast<bool>(root["Global"]["model_name"]); }

/// OpenCV's code for a filter, or any of Paddle's names for one.
inline Filter read_paddle_filter(const Node& node, Filter otherwise = Filter::bilinear) {
  if (!node) return otherwise;
  const std::string name = lowercase(node.text());
  if (name == "0" || name == "nearest") return Filter::nearest;
  if (name == "1" || name == "linear" || name == "bilinear") return Filter::bilinear;
  if (name == "2" || name == "cubic" || name == "bicubic") return Filter::bicubic;
  if (name == "3" || name == "area" || name == "box") return Filter::area;
  if (name == "4" || name == "lanczos" || name == "lanczos4") return Filter::lanczos;
  node.refuse();
}

/// `keep_ratio`: the short side fits the target's, unless the long one would then pass its own.
inline Resize keeping_ratio(Size target, Filter filter) {
  return {.short_side = std::min(target.height, target.width),
          .max = std::max(target.height, target.width),
          .round = Rounding::nearest,
          .filter = filter,
          .like = Library::opencv};
}

/// The settings of a `type: Name` step, under that name, so that errors give it.
inline Node named_by_type(const Node& step) {
  Node named = step;
  named.key = step.require("type").text();
  return named;
}

}  // namespace inferry
