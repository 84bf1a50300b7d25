#include "spec/paddle.hpp"

namespace inferry {
namespace {

Resize read_resize(const Node& step, bool paddlex) {
  step.allow_only({"type", "target_size", "keep_ratio", "interp", "image_shape", "max_size",
                   "use_cv2", "resize_box"});
  // Before version 2 there was no keep_ratio, and a max_size of 0 meant to stretch.
  const bool is_old = step["max_size"] || step["use_cv2"];
  if (step["max_size"].integer_or(0) != 0) step["max_size"].refuse();
  const Size target = read_size(step.require("target_size"));
  const Filter filter =
      read_paddle_filter(step["interp"], paddlex ? Filter::bicubic : Filter::bilinear);
  if (!step["use_cv2"].boolean_or(true)) step["use_cv2"].refuse();
  if (!step["keep_ratio"].boolean_or(!is_old && !paddlex))
    return {.size = target, .filter = filter, .like = Library::opencv};
  Resize resize = keeping_ratio(target, filter);
  resize.by_factor = !paddlex;
  return resize;
}

Normalize read_normalize(const Node& step, bool paddlex) {
  step.allow_only({"type", "mean", "std", "is_scale", "norm_type", "is_channel_first"});
  if (step["is_channel_first"].boolean_or(false)) step["is_channel_first"].refuse();
  Normalize normalize{.scale = step["is_scale"].boolean_or(true) ? kUnitScale : 1};
  constexpr std::array<std::string_view, 2> kKinds = {"mean_std", "none"};
  // PaddleX applies the mean and std even with "none".
  if (!step["norm_type"] || step["norm_type"].word(kKinds) == 0 || paddlex) {
    normalize.mean = step["mean"].numbers_or(kImagenetMean);
    normalize.std = step["std"].numbers_or(kImagenetStd);
  }
  return normalize;
}

void add_step(const Node& step, bool paddlex, ModelSpec& spec) {
  auto& steps = spec.preprocess;
  if (step.key == "Resize") {
    steps.emplace_back(read_resize(step, paddlex));
  } else if (step.key == "NormalizeImage" || step.key == "Normalize") {
    steps.emplace_back(read_normalize(step, paddlex));
  } else if (step.key == "Permute") {
    step.allow_only({"type", "to_bgr", "channel_first"});
    if (step["to_bgr"].boolean_or(false)) steps.emplace_back(Color{.to = Color::Space::bgr});
    if (step["channel_first"].boolean_or(true)) spec.input.layout = Layout::nchw;
  } else if (step.key == "PadStride") {
    step.allow_only({"type", "stride"});
    if (const int stride = step["stride"].integer_or(paddlex ? 32 : 0); stride > 0)
      steps.emplace_back(Pad{.stride = stride});
  } else if (step.key == "Pad") {
    step.allow_only({"type", "size", "fill_value"});
    steps.emplace_back(Pad{.size = read_size(step.require("size")),
                           .fill = step["fill_value"].numbers_or({paddlex ? 127.5 : 114})});
  } else if (step.key == "LetterBoxResize") {
    step.allow_only({"type", "target_size"});
    steps.emplace_back(Letterbox{
        .size = read_size(step.require("target_size")), .fill = {128}, .filter = Filter::area});
  } else {
    step.refuse("this step");
  }
}

void read_head(const Node& root, ModelSpec::Postprocess& settings) {
  settings.head = ModelSpec::Head::paddle;
  settings.score = root["draw_threshold"].number_or(0.5);
  const Node& nms = root["NMS"];
  if (nms["nms_threshold"]) settings.iou = nms["nms_threshold"].number();
  if (nms["keep_top_k"].integer_or(0) > 0) settings.max_objects = nms["keep_top_k"].integer();
  for (const Node& stride : root["fpn_stride"].items())
    settings.strides.push_back(std::max(stride.integer(), 1));
  // Before version 2, these gave fractions of the picture.
  const std::string arch = root["arch"].text_or("");
  if (root["with_background"] && (arch == "SSD" || arch == "Face"))
    settings.box_units = ModelSpec::BoxUnits::fractions;
}

}  // namespace

void read_paddle_detection(const Node& root, ModelSpec& spec) {
  spec.task = Task::detect;
  spec.input.layout = Layout::nhwc;
  for (const Node& step : root["Preprocess"].items())
    add_step(named_by_type(step), is_paddlex(root), spec);
  spec.labels = read_labels(root["label_list"]);
  read_head(root, spec.postprocess);
}

}  // namespace inferry
