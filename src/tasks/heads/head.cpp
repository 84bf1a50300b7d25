#include "tasks/heads/head.hpp"

#include <algorithm>
#include <numeric>

#include "core/words.hpp"
#include "tasks/heads/kernels.hpp"

namespace inferry {

size_t HeadContext::main_output(std::initializer_list<std::string_view> usual) const {
  std::vector<std::string_view> names(outputs.size());
  std::ranges::transform(outputs, names.begin(), &OutputShape::name);
  if (!spec.postprocess.output.empty()) return word_index("output", spec.postprocess.output, names);
  for (const std::string_view name : usual) {
    if (const auto found = std::ranges::find(names, name); found != names.end())
      return found - names.begin();
  }
  return 0;
}

const Tensor& checked_output(std::span<const Tensor> outputs, size_t index, const Shape& expected) {
  if (index >= outputs.size())
    fail(ErrorCode::invalid_model, "the network gave only {} outputs", outputs.size());
  const Shape& shape = outputs[index].shape();
  if (!std::ranges::equal(shape, expected, [](int64_t size, int64_t wanted) {
        return size == wanted || wanted == kAnySize;
      })) {
    fail(ErrorCode::invalid_model, "one picture gave an output of shape {}, not {}",
         to_string(shape), to_string(expected));
  }
  return outputs[index];
}

Tensor floats(std::span<const Tensor> outputs, size_t index, const Shape& expected) {
  return checked_output(outputs, index, expected).cast(DType::float32).contiguous();
}

Shape with_any(Shape shape, std::initializer_list<int> axes) {
  for (const int axis : axes) shape.at(axis) = kAnySize;
  return shape;
}

bool needs_sigmoid(Activation activation) {
  if (activation == Activation::automatic) {
    fail(ErrorCode::invalid_config,
         "it has one output, which may be a logit or a score; set postprocess.activation to "
         "sigmoid or none");
  }
  return activation == Activation::sigmoid;
}

bool are_probabilities(std::span<const float> values) {
  // Wide enough for a softmax in float16.
  constexpr double kTolerance = 0.01;
  return std::ranges::min(values) >= 0 &&
         std::abs(std::accumulate(values.begin(), values.end(), 0.0) - 1) < kTolerance;
}

void check_no_nan(std::span<const Tensor> outputs) {
  for (const Tensor& output : outputs) {
    if (output.dtype() == DType::bytes) continue;
    if (has_nan(output.cast(DType::float32).contiguous().values<const float>())) fail_not_finite();
  }
}

void fail_not_finite() { fail(ErrorCode::engine_failure, "the network's output is not finite"); }

}  // namespace inferry
