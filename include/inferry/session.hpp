#pragma once

#include <map>
#include <memory>
#include <span>
#include <string>
#include <vector>

#include "inferry/engine.hpp"

namespace inferry {

using TensorMap = std::map<std::string, Tensor, std::less<>>;

struct SessionOptions {
  std::string engine = "auto";
  Device device{};
  int threads = 0;          ///< 0 is every core.
  int streams = 1;          ///< How many calls at once the threads are divided among.
  EngineOptions options{};  ///< These need a named engine.
  /// For engines that compile ahead: the shapes that an input will have, with Dimension::kDynamic
  /// where that is not known.
  std::function<ShapeRange(const TensorInfo&)> range_of{};
};

/// An input or output that goes through a named Converter.
struct Binding {
  std::string name;
  std::vector<Tensor> tensors{};
  std::string converter = "default";
  std::vector<std::string> also{};  ///< Further inputs that the converter makes, such as a mask.
};

/// A network on an engine: tensors in, tensors out. Copies and threads share one set of weights.
/// A call that fails leaves the session usable, and outputs stay valid for as long as they are
/// held.
class INFERRY_API Session {
 public:
  /// A model file, or a folder with one.
  explicit Session(const std::filesystem::path& model, const SessionOptions& options = {});
  explicit Session(const ModelSource& model, const SessionOptions& options = {});

  const std::vector<TensorInfo>& inputs() const;
  const std::vector<TensorInfo>& outputs() const;
  const std::string& engine() const;
  /// Why that engine was chosen.
  const std::string& engine_reason() const;
  /// Where the network takes its inputs without a copy.
  Device device() const;
  /// What the engine loaded.
  const ModelSource& source() const;

  /// An output that has a tensor in `buffers` is written there, and returned as a view of it.
  TensorMap run(const TensorMap& inputs, const TensorMap& buffers = {}) const;
  /// On a GPU the work is in order with `stream`.
  TensorMap run_with(std::span<const Binding> inputs, std::span<const Binding> outputs = {},
                     Stream stream = {}) const;
  /// Inputs and outputs in the model's own order.
  std::vector<Tensor> run_in_order(std::span<const Tensor> inputs) const;

 private:
  struct State;
  std::shared_ptr<const State> state_;
};

}  // namespace inferry
