#include "core/words.hpp"
#include "spec/dialects.hpp"

namespace inferry {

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

  std::string description = lowercase(root["description"].text_or(""));
  std::erase(description, '-');
  if (spec.task == Task::classify) {
    spec.preprocess.emplace_back(size.height == size.width ? Resize{.short_side = size.height}
                                                           : Resize{.size = size});
    spec.preprocess.emplace_back(Crop{.size = size});
  } else if (description.starts_with("ultralytics rtdetr") ||
             root["head"].text_or("") == "RTDETRDecoder") {
    spec.preprocess.emplace_back(Resize{.size = size, .like = Library::opencv});
  } else {
    // A network of any size gets only the padding that its stride needs.
    const bool is_dynamic = root["args"]["dynamic"].boolean_or(false);
    spec.preprocess.emplace_back(Letterbox{
        .size = size,
        .stride = is_dynamic ? std::optional(root["stride"].integer_or(32)) : std::nullopt});
  }
  spec.preprocess.emplace_back(Normalize{.scale = kUnitScale});
}

}  // namespace inferry
