#pragma once

#include "inferry/result.hpp"
#include "inferry/spec.hpp"

namespace inferry {

/// Turns a classifier's outputs for one picture into its best classes.
class Classifier {
 public:
  /// Throws if the outputs, as far as the network declares them, do not fit the labels.
  Classifier(const ModelSpec& spec, const std::vector<TensorInfo>& outputs);

  std::vector<ClassScore> operator()(std::span<const Tensor> outputs) const;
  const std::vector<std::string>& labels() const { return labels_; }

 private:
  const std::vector<std::string>& labels_for(int64_t classes) const;

  ModelSpec::Postprocess settings_;
  std::string labels_source_;
  std::vector<std::string> labels_;
  std::vector<std::string> labels_without_blanks_;
  size_t output_ = 0;
};

}  // namespace inferry
