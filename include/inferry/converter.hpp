#pragma once

#include <memory>
#include <span>
#include <string>
#include <vector>

#include "inferry/engine.hpp"

namespace inferry {

/// The one place where tensors enter or leave an engine's buffers. A converter holds no state, and
/// threads call it at once. docs/engines.md describes the two built in, "default" and "ragged".
class INFERRY_API Converter {
 public:
  Converter() = default;
  Converter(const Converter&) = delete;
  Converter& operator=(const Converter&) = delete;
  virtual ~Converter();

  /// Makes a tensor for each of `inputs` from the caller's tensors.
  virtual std::vector<Tensor> to_engine(std::span<const Tensor> given,
                                        std::span<const TensorInfo> inputs,
                                        Stream stream) const = 0;
  /// Makes what the caller gets of an output.
  virtual Tensor from_engine(const Tensor& output, std::span<const Tensor> given,
                             Stream stream) const = 0;
};

/// Adds a converter, or replaces or (with null) removes one that was added.
INFERRY_API void register_converter(const std::string& name,
                                    std::shared_ptr<const Converter> converter);
INFERRY_API std::shared_ptr<const Converter> find_converter(std::string_view name);

}  // namespace inferry
