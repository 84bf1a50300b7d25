#include <algorithm>
#include <numeric>

#include "tasks/heads/head.hpp"

namespace inferry {
namespace {

int64_t class_count(const Shape& shape) {
  const auto rest = std::span(shape).subspan(std::min<size_t>(shape.size(), 1));
  if (shape.empty() || shape[0] != 1 || std::ranges::count(rest, 0) > 0 ||
      std::ssize(rest) - std::ranges::count(rest, 1) > 1) {
    fail(ErrorCode::invalid_model, "a classifier's output has the shape [batch, classes]");
  }
  return std::accumulate(rest.begin(), rest.end(), int64_t{1}, std::multiplies());
}

Activation resolved(Activation activation, std::span<const float> values) {
  if (activation != Activation::automatic) return activation;
  return are_probabilities(values) ? Activation::none : Activation::softmax;
}

class Classifier final : public Head {
 public:
  explicit Classifier(const HeadContext& context)
      : top_k_(context.spec.postprocess.top_k),
        activation_(context.spec.postprocess.activation),
        output_(context.main_output({"logits"})),
        shape_(context.outputs[output_].shape) {
    const int64_t classes = class_count(shape_);
    labels = Labels(context.spec, classes);
    if (classes == 1) needs_sigmoid(activation_);
  }

  void decode(std::span<const Tensor> outputs, const Mapping& /*mapping*/,
              const Selection& selection, Result& result) const override {
    const Tensor tensor = floats(outputs, output_, shape_);
    const auto values = tensor.values<const float>();
    if (std::ranges::any_of(values, [](float value) { return std::isnan(value); }) ||
        std::isinf(std::ranges::max(values))) {
      fail_not_finite();
    }

    std::vector<int> ids(values.size());
    std::iota(ids.begin(), ids.end(), 0);
    const auto kept =
        ids.begin() + std::min<ptrdiff_t>(selection.top_k.value_or(top_k_), std::ssize(ids));
    std::partial_sort(ids.begin(), kept, ids.end(), [&](int a, int b) {
      return std::pair(values[a], b) > std::pair(values[b], a);
    });
    ids.erase(kept, ids.end());

    const Activation activation = resolved(activation_, values);
    const float best = values[ids[0]];
    double total = 0;
    if (activation == Activation::softmax) {
      for (const float value : values) total += std::exp(value - best);
    }
    for (const int id : ids) {
      float score = values[id];
      if (activation == Activation::softmax)
        score = static_cast<float>(std::exp(score - best) / total);
      if (activation == Activation::sigmoid) score = sigmoid(score);
      result.classes.push_back({id, labels[id], score});
    }
  }

 private:
  int top_k_;
  Activation activation_;
  size_t output_;
  Shape shape_;
};

}  // namespace

std::unique_ptr<Head> make_classifier(const HeadContext& context) {
  return std::make_unique<Classifier>(context);
}

}  // namespace inferry
