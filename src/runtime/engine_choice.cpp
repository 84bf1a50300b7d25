#include "runtime/engine_choice.hpp"

#include <algorithm>

#include "runtime/registry.hpp"

namespace inferry {
namespace {

/// As in PP-OCR's networks, which spell out their activations and scales.
bool has_loose_arithmetic(const OnnxOutline& onnx) {
  const auto count = [&](std::initializer_list<const char*> types) {
    int total = 0;
    for (const char* type : types)
      total += onnx.operators.contains(type) ? onnx.operators.at(type) : 0;
    return total;
  };
  const int convolutions = count({"Conv"});
  return convolutions >= 10 && convolutions > 2 * count({"MatMul"}) &&
         2 * count({"Add", "Mul", "Div", "Clip"}) > 3 * convolutions;
}

}  // namespace

std::vector<EngineChoice> engines_by_preference(const std::optional<OnnxOutline>& onnx,
                                                Device device) {
  std::vector<EngineChoice> candidates = {
      {"onnxruntime",
       "it runs most ONNX models about as fast as any engine, and loads them sooner"},
      {"openvino", "it is the native engine that reads this format"}};
  const bool has_choice = onnx && device.is_cpu();
  if (has_choice && onnx->has_overridable_weights) {
    candidates = {
        {"openvino",
         "the file lists its weights as inputs, which keeps onnxruntime from optimising it"},
        candidates[0]};
  } else if (has_choice && has_loose_arithmetic(*onnx)) {
    candidates = {{"openvino", "it joins this network's many small steps to their convolutions"},
                  candidates[0]};
  }
  // A build may leave out any plug-in.
  const auto known = known_engines();
  std::erase_if(candidates, [&](const EngineChoice& choice) {
    return std::ranges::count(known, choice.engine) == 0;
  });
  for (const std::string& name : known) {
    // TensorRT may compile for minutes, so it runs only when asked for.
    if (name != "tensorrt" && std::ranges::count(candidates, name, &EngineChoice::engine) == 0)
      candidates.push_back({name, "no native engine reads this format"});
  }
  return candidates;
}

}  // namespace inferry
