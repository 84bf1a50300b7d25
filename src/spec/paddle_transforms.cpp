#include "core/file.hpp"
#include "spec/paddle.hpp"

namespace inferry {
namespace {

Resize read_resize(const Node& step) {
  step.allow_only({"size", "resize_short", "interpolation", "backend", "return_numpy"});
  constexpr std::array<std::string_view, 2> kBackends = {"cv2", "pil"};
  const bool is_pillow = step["backend"] && step["backend"].word(kBackends) == 1;
  const Node& interpolation = step["interpolation"];
  // Pillow numbers its filters differently.
  if (is_pillow && interpolation.scalar.size() == 1)
    interpolation.refuse("a filter's number with backend pil");
  Resize resize{.filter = read_paddle_filter(interpolation),
                .like = is_pillow ? Library::pillow : Library::opencv};
  if (step["resize_short"].integer_or(0) > 0) {
    resize.short_side = step["resize_short"].integer();
    resize.round = Rounding::nearest;
  } else {
    resize.size = read_width_first(step.require("size"));
  }
  return resize;
}

Normalize read_normalize(const Node& step, ModelSpec& spec) {
  step.allow_only({"scale", "mean", "std", "order", "channel_num", "output_fp16"});
  if (step["channel_num"].integer_or(3) != 3) step["channel_num"].refuse();
  if (step["output_fp16"].boolean_or(false)) spec.input.dtype = DType::float16;
  return {step["scale"].number_or(kUnitScale), step["mean"].numbers_or(kImagenetMean),
          step["std"].numbers_or(kImagenetStd)};
}

void add_decode(const Node& step, ModelSpec& spec) {
  step.allow_only(
      {"to_rgb", "img_mode", "channel_first", "to_np", "backend", "ignore_orientation"});
  if (step["ignore_orientation"].boolean_or(false)) step["ignore_orientation"].refuse("this key");
  constexpr std::array<std::string_view, 3> kModes = {"RGB", "BGR", "GRAY"};
  const bool is_bgr =
      step["img_mode"] ? step["img_mode"].word(kModes) == 1 : !step["to_rgb"].boolean_or(true);
  if (lowercase(step["img_mode"].text_or("")) == "gray") step["img_mode"].refuse();
  if (is_bgr) spec.preprocess.emplace_back(Color{.to = Color::Space::bgr});
  if (step["channel_first"].boolean_or(false)) spec.input.layout = Layout::nchw;
}

/// PaddleX takes `resize_long` as a limit, and its models for lines of text limit the long side.
Resize read_text_detection_resize(const Node& step, const Node& root) {
  step.allow_only({"image_shape", "keep_ratio", "limit_side_len", "limit_type", "resize_long",
                   "max_side_limit"});
  if (step["keep_ratio"].boolean_or(false)) step["keep_ratio"].refuse("this key");
  Resize resize{.like = Library::opencv};
  if (step["image_shape"]) {
    resize.size = read_size(step["image_shape"]);
    return resize;
  }
  resize.round = Rounding::down;
  if (step["resize_long"] && !is_paddlex(root)) {
    resize.long_side = step["resize_long"].integer();
    resize.multiple = 128;
    return resize;
  }
  const std::string name = root["Global"]["model_name"].text_or("");
  const bool limits_long = name.starts_with("PP-OCR") && name.find("seal") == std::string::npos;
  const int limit =
      step["limit_side_len"].integer_or(step["resize_long"].integer_or(limits_long ? 960 : 736));
  constexpr std::array<std::string_view, 3> kKinds = {"min", "max", "resize_long"};
  const size_t kind =
      step["limit_type"] ? step["limit_type"].word(kKinds) : static_cast<size_t>(limits_long);
  if (kind == 0) {
    resize.cover = Size{limit, limit};
    resize.only = Resize::Direction::enlarge;
  } else {
    resize.long_side = limit;
    resize.only = kind == 1 ? Resize::Direction::shrink : Resize::Direction::both;
  }
  resize.max = step["max_side_limit"].integer_or(4000);
  resize.multiple = 32;
  resize.round_multiple = Rounding::nearest;
  return resize;
}

void add_text_line(const Node& step, ModelSpec& spec) {
  constexpr int kWidestLine = 3200;
  step.allow_only({"image_shape", "eval_mode", "infer_mode", "character_dict_path"});
  const auto& shape = step.require("image_shape").items();
  if (shape.size() != 3 || shape[0].integer() != 3)
    step["image_shape"].refuse("any shape but [3, height, width]");
  const Size size{shape[1].integer(), shape[2].integer()};
  spec.preprocess.insert(
      spec.preprocess.end(),
      {Resize{.line = size, .max = kWidestLine, .like = Library::opencv},
       Normalize{kUnitScale, {0.5}, {0.5}}, Pad{.size = size}, Pad{.batch = true}});
  spec.input.layout = Layout::nchw;
}

void add_step(const Node& step, const Node& root, ModelSpec& spec) {
  if (step.key == "DecodeImage") {
    add_decode(step, spec);
  } else if (step.key == "ResizeImage") {
    spec.preprocess.emplace_back(read_resize(step));
  } else if (step.key == "CropImage") {
    step.allow_only({"size"});
    spec.preprocess.emplace_back(
        Crop{.size = read_width_first(step.require("size")), .round = Rounding::down});
  } else if (step.key == "NormalizeImage") {
    spec.preprocess.emplace_back(read_normalize(step, spec));
  } else if (step.key == "ToCHWImage") {
    spec.input.layout = Layout::nchw;
  } else if (step.key == "DetResizeForTest") {
    spec.preprocess.emplace_back(read_text_detection_resize(step, root));
  } else if (step.key == "RecResizeImg") {
    add_text_line(step, spec);
  } else if (step.key != "KeepKeys" && !step.key.ends_with("LabelEncode")) {
    step.refuse("this step");
  }
}

/// PaddleClas's lines are an id, a space and a name.
void read_class_map(const std::filesystem::path& file, ModelSpec& spec) {
  read_labels_file(file, spec);
  Node by_id{.kind = Node::Kind::map, .scalar = {}, .children = {}, .key = file.string()};
  for (const std::string& line : spec.labels) {
    const size_t space = std::min(line.find_first_of(" \t"), line.size());
    if (line.empty()) continue;
    by_id.children.push_back({.kind = Node::Kind::scalar,
                              .scalar = std::string(trimmed(line.substr(space))),
                              .children = {},
                              .key = line.substr(0, space)});
  }
  spec.labels = read_labels(by_id);
  spec.labels_file.clear();
}

void read_text_head(const Node& post, ModelSpec& spec) {
  const std::string name = post["name"].text_or("");
  if (name != "CTCLabelDecode" && name != "DBPostProcess") return;
  spec.task = Task::ocr;
  ModelSpec::Postprocess& settings = spec.postprocess;
  settings.head = name == "DBPostProcess" ? ModelSpec::Head::db : ModelSpec::Head::ctc;
  if (post["box_type"].text_or("quad") != "quad") post["box_type"].refuse("a curved outline");
  if (post["thresh"]) settings.threshold = post["thresh"].number();
  if (post["box_thresh"]) settings.box_score = post["box_thresh"].number();
  if (post["unclip_ratio"]) settings.unclip = std::clamp(post["unclip_ratio"].number(), 0.0, 10.0);
  if (post["use_dilation"]) settings.dilate = post["use_dilation"].boolean();
}

}  // namespace

void read_paddle_transforms(const Node& root, ModelSpec& spec) {
  spec.input.layout = Layout::nhwc;
  for (const Node& item : root["PreProcess"].require("transform_ops").items())
    add_step(item.only_entry(), root, spec);

  const Node& post = root["PostProcess"];
  spec.labels = read_labels(post["character_dict"]);
  read_text_head(post, spec);
  if (!post["Topk"]) return;
  spec.task = Task::classify;
  spec.postprocess.top_k = std::max(post["Topk"]["topk"].integer_or(spec.postprocess.top_k), 1);
  spec.labels = read_labels(post["Topk"]["label_list"]);
  // The path is one of PaddleClas's own tree, so the file is also looked for beside the config.
  const std::filesystem::path stated = post["Topk"]["class_id_map_file"].text_or("");
  for (const auto& file :
       {spec.config.parent_path() / stated, spec.config.parent_path() / stated.filename()}) {
    if (spec.labels.empty() && is_file(file)) read_class_map(file, spec);
  }
}

}  // namespace inferry
