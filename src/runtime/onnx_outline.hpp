#pragma once

#include <map>
#include <set>

#include "inferry/engine.hpp"

namespace inferry {

/// What an ONNX file says of itself, read without an engine and without touching its weights.
struct OnnxOutline {
  /// Throws invalid_model if the file is not ONNX or is cut off.
  explicit OnnxOutline(std::span<const uint8_t> file);

  std::vector<TensorInfo> inputs;  ///< Names and shapes, without the weights that old files list.
  std::vector<TensorInfo> outputs;
  std::map<std::string, std::string> metadata;
  std::set<std::string> weight_files;    ///< Relative to the model's folder.
  std::map<std::string, int> operators;  ///< How many of each type the main graph has.
  /// Weights that are inputs too, in a file new enough to mean it.
  bool has_overridable_weights = false;
};

}  // namespace inferry
