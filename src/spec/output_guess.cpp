#include "spec/output_guess.hpp"

#include <algorithm>

namespace inferry {
namespace {

using Head = ModelSpec::Head;

Shape sizes_of(const TensorInfo& info) {
  Shape shape;
  for (const Dimension& dimension : info.shape.value_or(std::vector<Dimension>()))
    shape.push_back(dimension.size);
  return shape;
}

/// The cells of grids with strides of 8, 16 and 32.
int64_t usual_places(Size input) {
  return input.area() / 64 + input.area() / 256 + input.area() / 1024;
}

/// [batch, places, numbers], or the other way round.
OutputGuess from_table(const Shape& shape, int64_t coefficients, std::optional<Size> input) {
  const int64_t places = input ? usual_places(*input) : 0;
  if (shape[1] > 4 && (shape[1] < shape[2] || shape[2] == Dimension::kDynamic)) {
    // A transformer's tokens, in which there is no grid of places.
    if (input && shape[2] < places / 2) return {.task = Task::embed};
    return {.head = Head::yolo, .classes = shape[1] - 4 - coefficients};
  }
  if (shape[2] == 6 + coefficients && shape[1] < places) return {.head = Head::rows};
  return {.head = shape[1] == places ? Head::yolox : Head::yolov5,
          .classes = shape[2] - 5 - coefficients};
}

}  // namespace

OutputGuess guess_from_outputs(std::span<const TensorInfo> outputs, Layout layout,
                               std::optional<Size> input) {
  if (outputs.empty()) return {};
  const Shape first = sizes_of(outputs.front());
  const Shape last = sizes_of(outputs.back());
  if (outputs[0].name == "last_hidden_state") return {.task = Task::embed};
  if (outputs.size() == 1 && first.size() >= 2 &&
      std::all_of(first.begin() + 2, first.end(), [](int64_t side) { return side == 1; }))
    return {.task = Task::classify, .classes = first[1]};
  if (first.size() == 4) {
    const int64_t channels = first[layout == Layout::nchw ? 1 : 3];
    return {.task = channels == 1 ? Task::dense : Task::segment, .classes = channels};
  }
  if (first.size() == 2) return {.head = Head::paddle};
  if (first.size() != 3) return {};
  if (outputs.size() == 1 || last.size() == 4)
    return from_table(first, outputs.size() == 1 ? 0 : last[1], input);
  if (std::ranges::count(outputs, "pred_boxes", &TensorInfo::name) > 0) return {.head = Head::detr};
  return {.head = Head::boxes, .classes = first[2] == 4 && !last.empty() ? last.back() : first[2]};
}

}  // namespace inferry
