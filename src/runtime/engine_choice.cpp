#include "runtime/engine_choice.hpp"

#include <algorithm>

#include "runtime/registry.hpp"

namespace inferry {

std::vector<Candidate> engines_by_preference(const std::optional<OnnxOutline>& /*onnx*/) {
  std::vector<Candidate> candidates = {{"onnxruntime", "tbd"}, {"openvino", "tbd"}};
  for (const std::string& name : known_engines()) {
    if (std::ranges::count(candidates, name, &Candidate::engine) == 0)
      candidates.push_back({name, "no native engine reads this format"});
  }
  return candidates;
}

}  // namespace inferry
