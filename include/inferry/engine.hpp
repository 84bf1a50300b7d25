#pragma once

// What an inference engine implements. Programs that only run models need just session.hpp.

#include <filesystem>
#include <functional>
#include <map>
#include <memory>
#include <optional>
#include <span>
#include <string>
#include <vector>

#include "inferry/tensor.hpp"

namespace inferry {

struct Dimension {
  static constexpr int64_t kDynamic = -1;

  int64_t size = kDynamic;
  std::string name{};  ///< Of a dynamic dimension, if the model gives one.

  bool accepts(int64_t given) const { return size == kDynamic || size == given; }
};

/// An input or output of a network. What the model does not state is empty.
struct TensorInfo {
  std::string name;
  std::optional<DType> dtype{};
  std::optional<std::vector<Dimension>> shape{};
};

/// "float32 [batch, 3, 224, 224]".
INFERRY_API std::string type_string(const TensorInfo& info);

/// A network in a file, in memory, or as an object that only one engine understands.
struct ModelSource {
  std::filesystem::path path{};
  std::span<const uint8_t> bytes{};
  std::span<const uint8_t> weights{};   ///< For formats that keep them apart from `bytes`.
  std::shared_ptr<const void> owner{};  ///< Keeps `bytes` and `weights` alive, or is the object.
  /// A file extension without its dot, or "object". By default that of `path`, or "onnx".
  std::string format{};
};

/// Settings that only one engine understands. docs/engines.md lists them.
using EngineOptions = std::map<std::string, std::string>;

/// The shapes that an input is expected to have.
struct ShapeRange {
  Shape least;
  Shape usual;
  Shape most;
};

struct LoadOptions {
  Device device;
  int threads = 1;  ///< For all streams together.
  int streams = 1;  ///< How many calls are expected at once.
  EngineOptions options;
  /// For each input of an ONNX model that has a dynamic dimension; empty where nothing bounds it.
  std::map<std::string, std::optional<ShapeRange>> ranges{};
};

struct Output {
  std::optional<Tensor> tensor{};
  std::string name{};  ///< Only from a network that declares no outputs.
};

/// A loaded model.
class INFERRY_API Network {
 public:
  Network() = default;
  Network(const Network&) = delete;
  Network& operator=(const Network&) = delete;
  virtual ~Network();

  /// Threads call it at once. The inputs are in order and contiguous, fit their descriptions, and
  /// must not be changed. `results` has an entry for each declared output: write into its tensor if
  /// it has one and you can, or else set one that no later call will change.
  virtual void run(std::span<const Tensor> given, std::vector<Output>& results) = 0;

  std::vector<TensorInfo> inputs;
  std::vector<TensorInfo> outputs;  ///< Empty if only a run can tell.
  /// Whether it takes tensors on the GPU that it was loaded for, in order with `stream_of` that. It
  /// takes the host's too, and its outputs go to the host unless an input came from the GPU.
  bool on_device = false;
};

class INFERRY_API Engine {
 public:
  Engine() = default;
  Engine(const Engine&) = delete;
  Engine& operator=(const Engine&) = delete;
  virtual ~Engine();

  /// The values of ModelSource::format that it reads. This works without the engine's library.
  virtual std::vector<std::string> formats() const = 0;
  /// Throws engine_unavailable, saying what to install, if the engine cannot be used here.
  virtual void check_available() = 0;
  virtual std::unique_ptr<Network> load(const ModelSource& source, const LoadOptions& options) = 0;
};

/// The names of the engines that can be used here.
INFERRY_API std::vector<std::string> engines();

/// Adds an engine, or replaces or (with null) removes one that was added.
INFERRY_API void register_engine(const std::string& name, std::shared_ptr<Engine> engine);

/// Says where a native engine's own library is, before that engine is first used. The variable
/// INFERRY_<NAME>_LIBRARY takes precedence, and the default is the system's search path.
INFERRY_API void set_engine_library(const std::string& name, const std::filesystem::path& library);

/// Writes the ONNX form of a Paddle 3 model to `target`, whole or not at all.
using PaddleConverter =
    std::function<void(const std::filesystem::path& model, const std::filesystem::path& target)>;
INFERRY_API void set_paddle_converter(PaddleConverter converter);
/// The cached ONNX form of a Paddle 3 inference.json. Without a converter, it must exist already.
INFERRY_API std::filesystem::path paddle_as_onnx(const std::filesystem::path& model);

/// Changes with the model's bytes, those of its weights in other files included.
INFERRY_API std::string model_digest(const ModelSource& source);

/// Rises with every change to this file's types.
constexpr int kEngineInterfaceVersion = 2;

}  // namespace inferry

/// A plug-in is a library named libinferry_engine_<name>.so, beside libinferry or in a folder of
/// INFERRY_PLUGIN_PATH, that defines these two. `library` is empty or from `set_engine_library`.
extern "C" {
INFERRY_API int inferry_engine_interface_version();
INFERRY_API inferry::Engine* inferry_create_engine(const char* library);
}
