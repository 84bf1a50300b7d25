#pragma once

#include "inferry/spec.hpp"

namespace inferry {

/// What a bare network is likely to be, for a draft that the user checks.
struct OutputGuess {
  Task task = Task::detect;
  std::optional<ModelSpec::Head> head{};
  int64_t classes = 0;  ///< Not above 0 if the shapes do not show it.
};

OutputGuess guess_from_outputs(std::span<const TensorInfo> outputs, Layout layout,
                               std::optional<Size> input);

}  // namespace inferry
