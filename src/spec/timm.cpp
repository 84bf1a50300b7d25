#include <cmath>

#include "core/file.hpp"
#include "inferry/picture.hpp"
#include "spec/dialects.hpp"

namespace inferry {
namespace {

Filter read_filter(const Node& node) {
  const std::string name = node.text_or("bicubic");
  if (name == "nearest") return Filter::nearest;
  if (name == "bilinear") return Filter::bilinear;
  if (name == "bicubic") return Filter::bicubic;
  if (name == "lanczos") return Filter::lanczos;
  if (name == "box") return Filter::area;
  node.refuse();
}

void add_geometry(const Node& config, Size size, const ChannelValues& mean,
                  std::vector<Step>& steps) {
  const double crop_share = config["crop_pct"].number_or(0.875);
  if (crop_share < 0.01) config["crop_pct"].reject("it must be at least 0.01");
  const auto before_crop = [&](int side) {
    return static_cast<int>(std::clamp(side / crop_share, 0.0, 2.0 * Limits::kMaxSide));
  };
  const Size scaled{before_crop(size.height), before_crop(size.width)};

  Resize resize{.filter = read_filter(config["interpolation"]), .like = Library::pillow};
  Crop crop{.size = size};
  constexpr std::array<std::string_view, 3> kModes = {"center", "squash", "border"};
  const std::string_view mode =
      kModes.at(config["crop_mode"] ? config["crop_mode"].word(kModes) : 0);
  if (mode == "squash") {
    resize.size = scaled;
  } else if (mode == "border") {
    resize.fit = scaled;
    crop.fill = mean;
    for (double& value : crop.fill) value = std::nearbyint(255 * value);
  } else if (scaled.height == scaled.width) {
    resize.short_side = scaled.height;
  } else {
    resize.cover = scaled;
  }
  steps.insert(steps.end(), {resize, crop});
}

}  // namespace

void read_timm(const Node& root, ModelSpec& spec) {
  // Older files have these keys at the top.
  const Node& config = root["pretrained_cfg"] ? root["pretrained_cfg"] : root;
  if (root["architecture"].text_or("").starts_with("naflex"))
    root["architecture"].refuse("NaFlex's sequence of patches");
  if (config["crop_border_pixels"].integer_or(0) != 0) config["crop_border_pixels"].refuse();
  const Node& input_size = config.require("input_size");
  const auto& sides = input_size.items();
  if (sides.size() != 3) input_size.reject("expected [channels, height, width]");
  if (sides[0].integer() == 1) {
    spec.preprocess.emplace_back(Color{.to = Color::Space::grey});
  } else if (sides[0].integer() != 3) {
    input_size.refuse(sides[0].text() + " channels");
  }
  const ChannelValues mean = config["mean"].numbers_or(kImagenetMean);
  add_geometry(config, {sides[1].integer(), sides[2].integer()}, mean, spec.preprocess);
  spec.preprocess.emplace_back(Normalize{kUnitScale, mean, config["std"].numbers_or(kImagenetStd)});

  spec.task = root["num_classes"].integer_or(1) > 0 ? Task::classify : Task::embed;
  spec.postprocess.activation = Activation::softmax;
  // timm's files leave out the names of ImageNet's classes, so `inferry pull` writes them here.
  if (const auto file = spec.config.parent_path() / "labels.txt"; is_file(file)) {
    read_labels_file(file, spec);
    return;
  }
  spec.labels = read_labels(root["label_names"] ? root["label_names"] : root["labels"]);
}

}  // namespace inferry
