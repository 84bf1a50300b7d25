#pragma once

#include <deque>

#include "tasks/request.hpp"

namespace inferry {

/// A model's stages, on one executor.
class Stages {
 public:
  explicit Stages(ModelOptions options) : options_(std::move(options)) {}

  const ModelOptions& options() const { return options_; }
  Executor& executor() const { return *executor_; }
  const Stage& first() const { return stages_.front(); }

  /// Loads a network. `fit` may adapt the spec to it.
  const Stage& add(ModelSpec spec,
                   const std::function<void(const Session&, ModelSpec&)>& fit = nullptr);

 private:
  ModelOptions options_;
  std::deque<Stage> stages_;
  std::unique_ptr<Executor> executor_;  // Last, since its jobs use the stages.
};

/// The way of a picture through the stages: starts a request, and returns its first job.
using Flow = std::function<std::shared_ptr<Job>(Request&)>;

Flow single_flow(const ModelSpec& spec, Stages& stages);
/// Detects objects, and then classifies or embeds each.
Flow chain_flow(const ModelSpec& spec, Stages& stages);
Flow text_flow(const ModelSpec& spec, Stages& stages);

}  // namespace inferry
