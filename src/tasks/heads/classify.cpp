#include "tasks/classify.hpp"

#include <algorithm>
#include <cmath>
#include <numeric>

#include "core/fail.hpp"

namespace inferry {
namespace {

int64_t class_count(const Shape& shape) {
  const auto rest = std::span(shape).subspan(std::min<size_t>(shape.size(), 1));
  if (shape.empty() || std::ranges::count(rest, 0) > 0 ||
      std::ssize(rest) - std::ranges::count(rest, 1) > 1) {
    fail(ErrorCode::invalid_model,
         "a classifier's output has the shape [batch, classes], but this one's is {}",
         to_string(shape));
  }
  return std::accumulate(rest.begin(), rest.end(), int64_t{1}, std::multiplies());
}

bool are_probabilities(std::span<const float> values) {
  // Wide enough for a softmax in float16.
  constexpr double kTolerance = 0.01;
  return std::ranges::min(values) >= 0 &&
         std::abs(std::accumulate(values.begin(), values.end(), 0.0) - 1) < kTolerance;
}

Activation resolved(Activation activation, std::span<const float> values) {
  if (activation != Activation::automatic) return activation;
  return are_probabilities(values) ? Activation::none : Activation::softmax;
}

}  // namespace

Classifier::Classifier(const ModelSpec& spec, const std::vector<TensorInfo>& outputs)
    : settings_(spec.postprocess),
      labels_source_(spec.labels_file.empty() ? spec.config : spec.labels_file),
      labels_(spec.labels) {
  if (settings_.top_k < 1)
    fail(ErrorCode::invalid_argument, "top_k must be at least 1, got {}", settings_.top_k);
  std::ranges::remove_copy(labels_, std::back_inserter(labels_without_blanks_), "");
  if (outputs.empty()) return;
  const auto logits = std::ranges::find(outputs, "logits", &TensorInfo::name);
  if (logits != outputs.end()) output_ = static_cast<size_t>(logits - outputs.begin());
  const auto& declared = outputs[output_].shape;
  if (!declared) return;
  Shape shape(declared->size());
  std::ranges::transform(*declared, shape.begin(), &Dimension::size);
  // A dynamic size may yet turn out to be 1, so only a run can tell.
  if (shape.size() > 1 && std::count(shape.begin() + 1, shape.end(), Dimension::kDynamic) > 0)
    return;
  const int64_t classes = class_count(shape);
  labels_ = labels_for(classes);
  if (classes == 1 && settings_.activation == Activation::automatic) {
    fail(ErrorCode::invalid_config,
         "it has one output, which may be a logit or a score; set postprocess.activation to "
         "sigmoid or none");
  }
}

// A blank line is a class without a name only if the count needs it to be.
const std::vector<std::string>& Classifier::labels_for(int64_t classes) const {
  if (labels_.empty() || std::ssize(labels_) == classes) return labels_;
  if (std::ssize(labels_without_blanks_) == classes) return labels_without_blanks_;
  fail(ErrorCode::invalid_model, "it has {} classes, but {} has {} labels", classes, labels_source_,
       labels_without_blanks_.size());
}

std::vector<ClassScore> Classifier::operator()(std::span<const Tensor> outputs) const {
  if (outputs.empty()) fail(ErrorCode::invalid_model, "the network gave no output");
  const Tensor tensor = outputs[output_].cast(DType::float32).contiguous();
  const auto values = tensor.values<const float>();
  const auto& labels = labels_for(class_count(tensor.shape()));
  if (tensor.shape()[0] != 1)
    fail(ErrorCode::invalid_model, "one picture gave an output of shape {}",
         to_string(tensor.shape()));
  if (std::ranges::any_of(values, [](float value) { return std::isnan(value); }) ||
      std::isinf(std::ranges::max(values))) {
    fail(ErrorCode::engine_failure, "the network's output is not finite");
  }

  std::vector<int> ids(values.size());
  std::iota(ids.begin(), ids.end(), 0);
  const auto kept = ids.begin() + std::min<ptrdiff_t>(settings_.top_k, std::ssize(ids));
  std::partial_sort(ids.begin(), kept, ids.end(), [&](int a, int b) {
    return std::pair(values[a], b) > std::pair(values[b], a);
  });
  ids.erase(kept, ids.end());

  const Activation activation = resolved(settings_.activation, values);
  const float best = values[ids[0]];
  double total = 0;
  if (activation == Activation::softmax) {
    for (const float value : values) total += std::exp(value - best);
  }
  std::vector<ClassScore> classes;
  for (const int id : ids) {
    float score = values[id];
    if (activation == Activation::softmax)
      score = static_cast<float>(std::exp(score - best) / total);
    if (activation == Activation::sigmoid) score = 1 / (1 + std::exp(-score));
    classes.push_back(
        {id, labels.empty() || labels[id].empty() ? std::to_string(id) : labels[id], score});
  }
  return classes;
}

}  // namespace inferry
