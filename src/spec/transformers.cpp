#include <utility>

#include "inferry/picture.hpp"
#include "spec/dialects.hpp"
#include "spec/transformers_processors.hpp"

namespace inferry {
namespace {

using Family = Processor::Family;
using Use = Processor::Use;

// A processor that has no use for one of these ignores it, and so do we.
constexpr auto kPixelKeys = std::to_array<std::string_view>({"do_resize",
                                                             "size",
                                                             "max_size",
                                                             "default_to_square",
                                                             "use_square_size",
                                                             "resample",
                                                             "crop_pct",
                                                             "size_divisor",
                                                             "keep_aspect_ratio",
                                                             "ensure_multiple_of",
                                                             "do_center_crop",
                                                             "crop_size",
                                                             "do_rescale",
                                                             "rescale_factor",
                                                             "rescale_offset",
                                                             "do_normalize",
                                                             "image_mean",
                                                             "image_std",
                                                             "include_top",
                                                             "do_flip_channel_order",
                                                             "do_pad",
                                                             "pad_size",
                                                             "pad_and_return_pixel_mask"});
// These concern annotations, masks or bookkeeping, or are former names that transformers ignores.
constexpr auto kOtherKeys = std::to_array<std::string_view>({"image_processor_type",
                                                             "feature_extractor_type",
                                                             "processor_class",
                                                             "transformers_version",
                                                             "do_convert_rgb",
                                                             "format",
                                                             "do_convert_annotations",
                                                             "return_segmentation_masks",
                                                             "ignore_index",
                                                             "num_labels",
                                                             "reduce_labels",
                                                             "do_reduce_labels",
                                                             "mask_size",
                                                             "mask_pad_size",
                                                             "size_divisibility",
                                                             "do_flip_channels",
                                                             "return_tensors",
                                                             "data_format",
                                                             "input_data_format",
                                                             "device",
                                                             "disable_grouping",
                                                             "image_seq_length",
                                                             "backend"});

void refuse_unknown_keys(const Node& config) {
  for (const Node& entry : config.entries()) {
    const bool is_known =
        std::ranges::count(kPixelKeys, entry.key) + std::ranges::count(kOtherKeys, entry.key) > 0;
    const bool is_off = !entry || entry.scalar == "false";
    if (!is_known && !is_off && !entry.key.starts_with('_')) entry.refuse("this key");
  }
}

bool is_on(Use use, const Node& setting) {
  return use != Use::never && setting.boolean_or(use == Use::on);
}

Size read_exact_size(const Node& node) {
  return node.is_map() ? Size{node.require("height").integer(), node.require("width").integer()}
                       : read_size(node);
}

ProcessorSize read_processor_size(const Node& config, const Processor& processor) {
  const Node& node = config["size"];
  if (config["use_square_size"].boolean_or(false)) config["use_square_size"].refuse("this key");
  if (!node) return processor.size;
  if (node.is_list()) return {.exact = read_size(node)};
  if (!node.is_map()) {
    if (config["default_to_square"].boolean_or(processor.integer_is_square))
      return {.exact = read_size(node)};
    ProcessorSize size{.shortest_edge = node.integer()};
    if (processor.family == Family::detr || processor.family == Family::yolos)
      size.longest_edge = config["max_size"].integer_or(1333);
    if (processor.family == Family::maskformer && config["max_size"])
      size.longest_edge = config["max_size"].integer();
    return size;
  }
  node.allow_only({"height", "width", "shortest_edge", "longest_edge", "max_height", "max_width"});
  ProcessorSize size;
  if (node["height"] || node["width"]) size.exact = read_exact_size(node);
  if (node["shortest_edge"]) size.shortest_edge = node["shortest_edge"].integer();
  if (node["longest_edge"]) size.longest_edge = node["longest_edge"].integer();
  if (node["max_height"] || node["max_width"])
    size.at_most = Size{node.require("max_height").integer(), node.require("max_width").integer()};
  return size;
}

Filter read_filter(const Node& node, int otherwise) {
  constexpr std::array kByPillowCode = {Filter::nearest_exact, Filter::lanczos, Filter::bilinear,
                                        Filter::bicubic};
  const auto code = static_cast<size_t>(node.integer_or(otherwise));
  if (code >= kByPillowCode.size()) node.refuse();
  return kByPillowCode[code];
}

/// Reads the processor's config into steps, in the order that its class runs them.
class StepReader {
 public:
  StepReader(const Node& config, const Processor& processor, std::vector<Step>& steps)
      : config_(config), processor_(processor), steps_(steps) {}

  void add_resize() {
    if (!config_["do_resize"].boolean_or(true)) return;
    ProcessorSize size = read_processor_size(config_, processor_);
    Resize resize{.filter = read_filter(config_["resample"], processor_.resample),
                  .like = Library::torchvision};
    std::optional<Crop> crop;
    switch (processor_.family) {
      case Family::convnext: crop = adjust_for_convnext(size); break;
      case Family::poolformer: adjust_for_poolformer(size); break;
      case Family::levit:
        if (size.shortest_edge)
          size = {.shortest_edge = clamped(256.0 / 224 * *size.shortest_edge)};
        break;
      case Family::sam:
        resize.long_side = size.longest_edge;
        resize.round = Rounding::half_up;
        size = {};
        break;
      case Family::dpt:
        if (config_["keep_aspect_ratio"].boolean_or(false)) std::swap(resize.closest, size.exact);
        set_multiple(resize, config_["ensure_multiple_of"].integer_or(1), Rounding::nearest);
        break;
      case Family::maskformer:
        set_multiple(resize, config_["size_divisor"].integer_or(32), Rounding::up);
        break;
      case Family::yolos:
        if (size.shortest_edge) set_multiple(resize, 16, Rounding::down);
        break;
      default: break;
    }
    set_size(resize, size);
    steps_.emplace_back(resize);
    if (crop) steps_.emplace_back(*std::move(crop));
  }

  void add_crop() {
    if (!is_on(processor_.crop, config_["do_center_crop"])) return;
    const Node& size = config_["crop_size"];
    steps_.emplace_back(centre_crop(size ? read_exact_size(size)
                                         : Size{processor_.crop_side, processor_.crop_side}));
  }

  void add_values() {
    const bool rescales = config_["do_rescale"].boolean_or(true);
    double scale = rescales ? config_["rescale_factor"].number_or(kUnitScale) : 1;
    if (rescales && processor_.family == Family::efficientnet &&
        config_["rescale_offset"].boolean_or(false)) {
      steps_.emplace_back(Normalize{.scale = std::exchange(scale, 1), .mean = {1}});
    }
    const ChannelValues deviations = config_["image_std"].numbers_or(processor_.std);
    if (is_on(processor_.normalize, config_["do_normalize"])) {
      steps_.emplace_back(
          Normalize{scale, config_["image_mean"].numbers_or(processor_.mean), deviations});
    } else if (scale != 1) {
      steps_.emplace_back(Normalize{.scale = scale});
    }
    if (processor_.family == Family::efficientnet && config_["include_top"].boolean_or(true))
      steps_.emplace_back(Normalize{.std = deviations});
    if (processor_.family == Family::mobilevit && config_["do_flip_channel_order"].boolean_or(true))
      steps_.emplace_back(Color{.to = Color::Space::bgr});
  }

  void add_pad() {
    const bool has_old_name =
        processor_.family == Family::detr || processor_.family == Family::yolos;
    const Node& setting = has_old_name && !config_["do_pad"] ? config_["pad_and_return_pixel_mask"]
                                                             : config_["do_pad"];
    if (processor_.family != Family::maskformer && !is_on(processor_.pad, setting)) return;
    if (processor_.family == Family::dpt) {
      steps_.emplace_back(
          Pad{.stride = config_.require("size_divisor").integer(), .align = Align::center});
    } else if (config_["pad_size"]) {
      steps_.emplace_back(Pad{.size = read_exact_size(config_["pad_size"])});
    } else {
      steps_.emplace_back(processor_.family == Family::sam ? Pad{.size = Size{1024, 1024}}
                                                           : Pad{.batch = true});
    }
  }

 private:
  static int clamped(double side) {
    return static_cast<int>(std::clamp(side, 0.0, 2.0 * Limits::kMaxSide));
  }
  static Crop centre_crop(Size size) { return {.size = size, .round = Rounding::down}; }

  static void set_multiple(Resize& resize, int multiple, Rounding rounding) {
    if (multiple <= 1) return;
    resize.multiple = multiple;
    resize.round_multiple = rounding;
  }

  void set_size(Resize& resize, const ProcessorSize& size) const {
    if (size.shortest_edge) {
      resize.short_side = size.shortest_edge;
      resize.max = size.longest_edge;
      if (size.longest_edge) resize.round = Rounding::detr;
    } else if (size.at_most) {
      resize.fit = size.at_most;
      resize.round = Rounding::down;
    } else if (size.exact) {
      resize.size = size.exact;
    } else if (!resize.long_side && !resize.closest) {
      config_["size"].reject("this processor cannot resize by these keys");
    }
  }

  int before_crop(int side, double usual_share) const {
    const double share = config_["crop_pct"].number_or(usual_share);
    if (share <= 0) config_["crop_pct"].reject("it must be above 0");
    return clamped(side / share);
  }

  std::optional<Crop> adjust_for_convnext(ProcessorSize& size) const {
    constexpr int kStretchedFrom = 384;
    if (!size.shortest_edge) config_["size"].reject("ConvNext needs shortest_edge");
    const int side = *size.shortest_edge;
    if (side >= kStretchedFrom) {
      size = {.exact = Size{side, side}};
      return std::nullopt;
    }
    size = {.shortest_edge = before_crop(side, 0.875)};
    return centre_crop({side, side});
  }

  void adjust_for_poolformer(ProcessorSize& size) const {
    if (size.exact && size.exact->height != size.exact->width) {
      size = {.exact =
                  Size{before_crop(size.exact->height, 0.9), before_crop(size.exact->width, 0.9)}};
    } else {
      size = {.shortest_edge = before_crop(
                  size.exact ? size.exact->height : size.shortest_edge.value_or(0), 0.9)};
    }
  }

  const Node& config_;
  const Processor& processor_;
  std::vector<Step>& steps_;
};

std::optional<Task> task_of(const Node& model) {
  const auto& architectures = model["architectures"].items();
  if (architectures.empty())
    return model["id2label"] ? std::optional(Task::classify) : std::nullopt;
  const std::string& name = architectures[0].text();
  if (name.find("ForImageClassification") != std::string::npos) return Task::classify;
  if (name.ends_with("ForObjectDetection")) return Task::detect;
  if (name.ends_with("ForSemanticSegmentation")) return Task::segment;
  if (name.ends_with("ForDepthEstimation")) return Task::dense;
  return name.ends_with("Model") ? std::optional(Task::embed) : std::nullopt;
}

void read_detector(const Node& model, ModelSpec::Postprocess& settings) {
  const std::string type = model["model_type"].text_or("");
  settings.head = ModelSpec::Head::detr;
  const bool has_no_object = type == "detr" || type == "table-transformer" || type == "yolos";
  settings.activation = has_no_object ? Activation::softmax : Activation::sigmoid;
  if (type == "conditional_detr" || type == "deformable_detr") settings.max_objects = 100;
}

}  // namespace

void read_transformers(const Node& processor, const Node& model, ModelSpec& spec) {
  StepReader reader(processor, find_processor(processor, model), spec.preprocess);
  refuse_unknown_keys(processor);
  if (model["num_channels"].integer_or(3) == 1)
    spec.preprocess.emplace_back(Color{.to = Color::Space::grey});
  reader.add_resize();
  reader.add_crop();
  reader.add_values();
  reader.add_pad();

  spec.task = task_of(model);
  spec.labels = read_labels(model["id2label"]);
  if (spec.task == Task::dense) spec.postprocess.filter = Filter::bicubic;
  if (spec.task == Task::detect) read_detector(model, spec.postprocess);
  if (spec.task != Task::classify) return;
  // As transformers' own pipeline chooses.
  const bool is_independent =
      model["problem_type"].text_or("") == "multi_label_classification" || spec.labels.size() == 1;
  spec.postprocess.activation = is_independent ? Activation::sigmoid : Activation::softmax;
}

}  // namespace inferry
