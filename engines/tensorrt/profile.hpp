#pragma once

#include "inferry/engine.hpp"

namespace inferry {

/// The shapes that TensorRT compiles for, by the name of the input.
class Profile {
 public:
  /// The ranges, overruled by any `trt_profile_*_shapes` among the options. Throws if an input is
  /// left without one, since TensorRT would then compile during requests.
  Profile(const std::map<std::string, std::optional<ShapeRange>>& ranges,
          const EngineOptions& options);

  /// Sets the three options, unless every input is static.
  void write_to(EngineOptions& options) const;
  /// Throws for a shape outside the input's range.
  void check(const std::string& input, const Shape& shape) const;

 private:
  std::map<std::string, ShapeRange> ranges_;
};

}  // namespace inferry
