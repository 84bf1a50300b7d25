#include <algorithm>

#include "core/words.hpp"
#include "spec/dialects.hpp"
#include "spec/inferry_yaml_writer.hpp"
#include "spec/output_guess.hpp"
#include "spec/vocabulary.hpp"

namespace inferry {
namespace {

namespace fs = std::filesystem;
using Head = ModelSpec::Head;

constexpr int kUsualSide = 224;
constexpr int kUsualDetectorSide = 640;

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

bool is_yolo(std::optional<Head> head) {
  return head == Head::yolox || head == Head::yolo || head == Head::yolov5 || head == Head::rows;
}

std::string resize_line(const PictureInput& input, std::optional<Head> head) {
  const int side = head ? kUsualDetectorSide : kUsualSide;
  const Size size = input.size.value_or(Size{side, side});
  const Align align = head == Head::yolox ? Align::top_left : Align::center;
  const Step step =
      is_yolo(head) ? Step(Letterbox{.size = size, .align = align}) : Step(Resize{.size = size});
  if (!input.size) return guessed(yaml_step(step), "the size too, since the model takes any");
  return guessed(yaml_step(step), is_yolo(head)
                                      ? "as usual for this head"
                                      : "the filter, the library, and stretching without a crop");
}

std::string normalize_line(const PictureInput& input, std::optional<Head> head) {
  if (input.is_bytes || head == Head::yolox) return "";
  if (input.is_grey || is_yolo(head))
    return guessed(yaml_step(Normalize{.scale = kUnitScale}), "values of 0 to 1");
  return guessed(yaml_step(Normalize{kUnitScale, kImagenetMean, kImagenetStd}),
                 "ImageNet's mean and std");
}

}  // namespace

std::string draft_yaml(const Session& session, const fs::path& file) {
  const PictureInput input = about(file.native(), [&] { return picture_input(session); });
  const OutputGuess guess = guess_from_outputs(session.outputs(), input.layout, input.size);
  std::string text = std::format(
      "# Check each guess against the code that trained this model.\nversion: {}\n", kSpecVersion);
  text += guessed(std::format("task: {}", to_string(guess.task)), "from the shapes of its outputs");
  text += std::format("model: {}\n", yaml_text(file.filename()));
  const auto labels = guess.classes > 0 ? labels_beside(file, guess.classes) : std::nullopt;
  text += labels ? guessed("labels: " + yaml_text(*labels), "it has a line for each class")
                 : "# labels: labels.txt\n";

  const std::string section =
      std::format("input: {{layout: {}, color: {}}}", word_for(input.layout),
                  input.is_grey ? "grey" : (guess.head == Head::yolox ? "bgr" : "rgb"));
  text += input.is_grey ? section + "\n"
                        : guessed(section, "models trained through OpenCV often take bgr");
  text += "preprocess:\n" + resize_line(input, guess.head) + normalize_line(input, guess.head);
  if (!guess.head) return text;
  return text + guessed(std::format("postprocess: {{head: {}}}", word_for(*guess.head)),
                        "from the shapes of its outputs");
}

}  // namespace inferry
