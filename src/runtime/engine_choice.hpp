#pragma once

#include "runtime/onnx_outline.hpp"

namespace inferry {

struct EngineChoice {
  std::string engine;
  std::string reason;
};

/// The order in which "auto" tries the engines. docs/benchmarks.md has the figures behind it.
std::vector<EngineChoice> engines_by_preference(const std::optional<OnnxOutline>& onnx,
                                                Device device);

}  // namespace inferry
