#pragma once

#include "tasks/flow.hpp"

namespace inferry {

struct Model::State {
  State(ModelSpec described, const ModelOptions& options);

  /// A call's filters over the model's own. Throws for bad ones.
  Selection select(const Filters& filters) const;

  ModelSpec spec;
  Flow flow;
  Stages stages;  // After the flow, so that its jobs have ended before the flow goes.
};

}  // namespace inferry
