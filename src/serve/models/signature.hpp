#pragma once

#include "inferry/serve.hpp"
#include "serve/models/config.hpp"

namespace inferry::serve {

/// An input or output as clients see it.
struct Port {
  std::string name;
  std::optional<DType> dtype{};
  std::optional<Shape> shape{};        ///< With the batch, and -1 for any size.
  std::optional<Shape> inner_shape{};  ///< The network's, if the config reshapes it.
  bool is_ragged = false;
  std::vector<std::string> labels{};

  bool accepts(const Shape& given) const;
};

/// A model's inputs and outputs, and what its first dimension means.
struct Signature {
  Signature() = default;
  /// `has_rows` says that a first dimension that is not fixed is known to be a batch.
  Signature(const Session& session, const Config& config, const ServerOptions& options,
            bool has_rows);

  std::vector<Port> inputs;
  std::vector<Port> outputs;
  bool has_batch = false;
  bool merges = false;  ///< Whether requests may share a run.
};

/// `tensor` in a shape that may have a -1 for the batch and one more.
Tensor reshaped(const Tensor& tensor, Shape shape, bool has_batch);

}  // namespace inferry::serve
