#include "tasks/heads/head.hpp"

#include <algorithm>

#include "core/words.hpp"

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

Tensor floats(std::span<const Tensor> outputs, size_t index, const Shape& expected) {
  if (index >= outputs.size())
    fail(ErrorCode::invalid_model, "the network gave only {} outputs", outputs.size());
  const Shape& shape = outputs[index].shape();
  if (!std::ranges::equal(shape, expected, [](int64_t size, int64_t wanted) {
        return size == wanted || wanted == kAnySize;
      })) {
    fail(ErrorCode::invalid_model, "one picture gave an output of shape {}, not {}",
         to_string(shape), to_string(expected));
  }
  return outputs[index].cast(DType::float32).contiguous();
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

void fail_not_finite() { fail(ErrorCode::engine_failure, "the network's output is not finite"); }

}  // namespace inferry
