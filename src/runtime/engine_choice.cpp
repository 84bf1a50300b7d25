#include "runtime/engine_choice.hpp"

#include <algorithm>

#include "runtime/registry.hpp"

namespace inferry {

std::vector<Candidate> engines_by_preference(const std::optional<OnnxOutline>& onnx) {
  std::vector<Candidate> candidates = {
      {"onnxruntime",
       "it runs most ONNX models about as fast as any engine, and loads them sooner"},
      {"openvino", "it is the native engine that reads this format"}};
  if (onnx && onnx->has_overridable_weights) {
    candidates = {
        {"openvino",
         "the file lists its weights as inputs, which keeps onnxruntime from optimising it"},
        candidates[0]};
  }
  for (const std::string& name : known_engines()) {
    if (std::ranges::count(candidates, name, &Candidate::engine) == 0)
      candidates.push_back({name, "no native engine reads this format"});
  }
  return candidates;
}

}  // namespace inferry
