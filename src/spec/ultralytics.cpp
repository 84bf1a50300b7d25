#include "core/words.hpp"
#include "spec/dialects.hpp"

namespace inferry {
namespace {

bool is_rt_detr(const Node& root) {
  std::string description = lowercase(root["description"].text_or(""));
  std::erase(description, '-');
  return description.starts_with("ultralytics rtdetr") ||
         root["head"].text_or("") == "RTDETRDecoder";
}

void read_head(const Node& root, ModelSpec::Postprocess& settings) {
  using Head = ModelSpec::Head;
  // Exports of YOLOv10 are older than the key end2end.
  const bool is_finished =
      root["args"]["nms"].scalar == "True" || root["args"]["nms"].scalar == "true" ||
      root["end2end"].boolean_or(
          lowercase(root["description"].text_or("")).starts_with("ultralytics yolov10"));
  if (is_rt_detr(root)) {
    settings.head = Head::detr;
    settings.score = 0.25;
  } else if (root["head"].text_or("") == "yolov5") {
    settings.head = Head::yolov5;
  } else {
    settings.head = is_finished ? Head::rows : Head::yolo;
  }
  const std::string task = lowercase(root["task"].text_or(""));
  settings.rotated = task == "obb";
  constexpr int kCocoKeypoints = 17;
  if (task == "pose")
    settings.keypoints =
        root["kpt_shape"] ? std::max(read_size(root["kpt_shape"]).height, 1) : kCocoKeypoints;
}

}  // namespace

void read_ultralytics(const Node& root, ModelSpec& spec) {
  const Size size = read_size(root.require("imgsz"));
  constexpr std::array<std::string_view, 5> kTasks = {"classify", "detect", "segment", "pose",
                                                      "obb"};
  spec.task = root["task"] && root["task"].word(kTasks) == 0 ? Task::classify : Task::detect;
  spec.labels = read_labels(root["names"]);

  const int channels = root["channels"].integer_or(3);
  if (channels != 1 && channels != 3) root["channels"].refuse();
  if (channels == 1)
    spec.preprocess.emplace_back(Color{.to = Color::Space::grey, .like = Library::opencv});

  if (spec.task == Task::classify) {
    spec.preprocess.emplace_back(size.height == size.width ? Resize{.short_side = size.height}
                                                           : Resize{.size = size});
    spec.preprocess.emplace_back(Crop{.size = size});
  } else if (is_rt_detr(root)) {
    spec.preprocess.emplace_back(Resize{.size = size, .like = Library::opencv});
  } else {
    // A network of any size gets only the padding that its stride needs.
    const bool is_dynamic = root["args"]["dynamic"].boolean_or(false);
    spec.preprocess.emplace_back(Letterbox{
        .size = size,
        .stride = is_dynamic ? std::optional(root["stride"].integer_or(32)) : std::nullopt});
  }
  spec.preprocess.emplace_back(Normalize{.scale = kUnitScale});
  if (spec.task == Task::detect) read_head(root, spec.postprocess);
}

}  // namespace inferry
