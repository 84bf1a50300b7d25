#include <algorithm>

#include "core/words.hpp"
#include "spec/dialects.hpp"
#include "spec/inferry_yaml_writer.hpp"
#include "spec/vocabulary.hpp"

namespace inferry {
namespace {

namespace fs = std::filesystem;

constexpr int kUsualSide = 224;

struct PictureInput {
  Layout layout = Layout::nchw;
  bool is_grey = false;
  std::optional<Size> size;
  bool is_bytes = false;
};

PictureInput picture_input(const Session& session) {
  const auto is_channels = [](const Dimension& dimension) {
    return dimension.size == 1 || dimension.size == 3;
  };
  for (const TensorInfo& info : session.inputs()) {
    if (!info.shape || info.shape->size() != 4) continue;
    const auto& shape = *info.shape;
    const bool is_planar = is_channels(shape[1]) || !is_channels(shape[3]);
    PictureInput input{.layout = is_planar ? Layout::nchw : Layout::nhwc,
                       .is_grey = shape[is_planar ? 1 : 3].size == 1,
                       .size = {},
                       .is_bytes = info.dtype == DType::uint8};
    const Size size{static_cast<int>(shape[is_planar ? 2 : 1].size),
                    static_cast<int>(shape[is_planar ? 3 : 2].size)};
    if (size.height > 0 && size.width > 0) input.size = size;
    return input;
  }
  fail(ErrorCode::unsupported,
       "it has no input of four dimensions that could take pictures; use it through a Session");
}

/// The number of classes, if the outputs look like a classifier's.
std::optional<int64_t> class_count(const Session& session) {
  if (session.outputs().size() != 1) return std::nullopt;
  const auto& shape = session.outputs()[0].shape;
  if (!shape || shape->size() < 2 ||
      !std::ranges::all_of(std::span(*shape).subspan(2),
                           [](const Dimension& side) { return side.size == 1; })) {
    return std::nullopt;
  }
  return (*shape)[1].size;
}

std::optional<fs::path> labels_beside(const fs::path& file, int64_t classes) {
  std::error_code unreadable;
  for (const auto& entry : fs::directory_iterator(fs::absolute(file).parent_path(), unreadable)) {
    if (entry.path().extension() != ".txt" && entry.path().extension() != ".names") continue;
    try {
      ModelSpec spec;
      read_labels_file(entry.path(), spec);
      if (std::ssize(spec.labels) == classes) return entry.path().filename();
    } catch (const Error&) {  // NOLINT(bugprone-empty-catch): then it is not a list of labels.
    }
  }
  return std::nullopt;
}

std::string guessed(const std::string& line, std::string_view why) {
  return std::format("{}  # guess: {}\n", line, why);
}

}  // namespace

std::string draft_yaml(const Session& session, const fs::path& file) {
  const PictureInput input = about(file.native(), [&] { return picture_input(session); });
  const auto classes = class_count(session);
  std::string text = std::format(
      "# Check each guess against the code that trained this model.\nversion: {}\n", kSpecVersion);
  text +=
      classes
          ? guessed("task: classify", "it has one output, with a row for each picture")
          : guessed(
                std::format(
                    "task: {}",
                    session.outputs().size() == 1 &&
                            session.outputs()[0].shape.value_or(std::vector<Dimension>()).size() ==
                                4
                        ? "segment"
                        : "detect"),
                "from the shapes of its outputs");
  text += std::format("model: {}\n", yaml_text(file.filename()));
  const auto labels = classes ? labels_beside(file, *classes) : std::nullopt;
  text += labels ? guessed("labels: " + yaml_text(*labels), "it has a line for each class")
                 : "# labels: labels.txt\n";

  const std::string section = std::format("input: {{layout: {}, color: {}}}",
                                          word_for(input.layout), input.is_grey ? "grey" : "rgb");
  text += input.is_grey ? section + "\n"
                        : guessed(section, "rgb; models trained through OpenCV often take bgr");
  text += "preprocess:\n";
  text += guessed(yaml_step(Resize{.size = input.size.value_or(Size{kUsualSide, kUsualSide})}),
                  input.size ? "the filter, the library, and stretching without a crop"
                             : "the size too, since the model takes any");
  if (input.is_bytes) return text;
  const Normalize normalize = input.is_grey ? Normalize{.scale = kUnitScale}
                                            : Normalize{kUnitScale, kImagenetMean, kImagenetStd};
  return text + guessed(yaml_step(normalize),
                        input.is_grey ? "values of 0 to 1" : "ImageNet's mean and std");
}

}  // namespace inferry
