#pragma once

#include "bindings.hpp"
#include "inferry/result.hpp"

namespace inferry::python {

/// Python's Result, which also knows its picture, for drawing.
struct HeldResult : Result {
  std::weak_ptr<const Picture> picture{};
  std::shared_ptr<const Picture> kept{};  ///< Null for a stream's frame, which the stream holds.
};

nb::dict to_dict(const std::map<std::string, Tensor, std::less<>>& tensors);
nb::class_<HeldResult> bind_result(nb::module_& module);
void bind_draw(nb::module_& module, nb::class_<HeldResult> results);

}  // namespace inferry::python
