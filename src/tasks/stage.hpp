#pragma once

#include "inferry/model.hpp"
#include "tasks/feed.hpp"
#include "tasks/heads/head.hpp"

namespace inferry {

/// One network of a model, with the steps before it and the head after it.
class Stage {
 public:
  /// `spec` has a task, unless the options ask for raw outputs or bring a postprocessor.
  Stage(const ModelSpec& spec, const Executor& executor, size_t network,
        const ModelOptions& options);

  size_t network() const { return network_; }
  const Feed& feed() const { return feed_; }
  const Head& head() const { return *head_; }

  /// With `reduced`, the outputs are that reduction's tensors.
  Result answer(std::span<const Tensor> outputs, const Mapping& mapping, const Selection& selection,
                const Reduction::Decoder& reduced = nullptr) const;

 private:
  size_t network_;
  std::optional<Task> task_;
  Feed feed_;
  std::unique_ptr<Head> head_;
};

}  // namespace inferry
