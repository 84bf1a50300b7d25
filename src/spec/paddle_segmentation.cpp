#include <cmath>

#include "spec/paddle.hpp"

namespace inferry {
namespace {

Resize read_resize(const Node& step, bool paddlex) {
  step.allow_only({"type", "target_size", "keep_ratio", "size_divisor", "interp"});
  const Size target = paddlex || step["target_size"] ? read_width_first(step.require("target_size"))
                                                     : Size{512, 512};
  const Filter filter = read_paddle_filter(step["interp"]);
  Resize resize = step["keep_ratio"].boolean_or(paddlex)
                      ? keeping_ratio(target, filter)
                      : Resize{.size = target, .filter = filter, .like = Library::opencv};
  resize.multiple = step["size_divisor"].integer_or(paddlex ? 32 : 1);
  return resize;
}

Resize by_long_side(const Node& side, Resize::Direction only) {
  return {.long_side = side.integer(), .only = only, .like = Library::opencv};
}

void add_step(const Node& step, bool paddlex, std::vector<Step>& steps) {
  if (step.key == "Normalize") {
    step.allow_only({"type", "mean", "std"});
    steps.emplace_back(
        Normalize{kUnitScale, step["mean"].numbers_or({0.5}), step["std"].numbers_or({0.5})});
  } else if (step.key == "Resize") {
    steps.emplace_back(read_resize(step, paddlex));
  } else if (step.key == "ResizeByLong") {
    step.allow_only({"type", "long_size"});
    steps.emplace_back(by_long_side(step.require("long_size"), Resize::Direction::both));
  } else if (step.key == "ResizeByShort") {
    step.allow_only({"type", "short_size"});
    steps.emplace_back(Resize{.short_side = step.require("short_size").integer(),
                              .round = Rounding::nearest,
                              .like = Library::opencv});
  } else if (step.key == "LimitLong") {
    step.allow_only({"type", "max_long", "min_long"});
    if (step["max_long"])
      steps.emplace_back(by_long_side(step["max_long"], Resize::Direction::shrink));
    if (step["min_long"])
      steps.emplace_back(by_long_side(step["min_long"], Resize::Direction::enlarge));
  } else if (step.key == "Padding") {
    step.allow_only({"type", "target_size", "im_padding_value", "label_padding_value"});
    ChannelValues fill = step["im_padding_value"].numbers_or({127.5});
    // OpenCV rounds the value for a picture that is still bytes.
    if (std::ranges::none_of(steps, [](const Step& earlier) {
          return std::holds_alternative<Normalize>(earlier);
        })) {
      for (double& value : fill) value = std::nearbyint(value);
    }
    steps.emplace_back(Pad{.size = read_width_first(step.require("target_size")), .fill = fill});
  } else {
    step.refuse("this step");
  }
}

}  // namespace

void read_paddle_segmentation(const Node& root, ModelSpec& spec) {
  spec.task = Task::segment;
  for (const Node& step : root["Deploy"].require("transforms").items())
    add_step(named_by_type(step), is_paddlex(root), spec.preprocess);
}

}  // namespace inferry
