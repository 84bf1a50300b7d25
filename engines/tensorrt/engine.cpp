// TensorRT through ONNX Runtime's provider, with the CUDA provider for the nodes that it leaves.

#include "ort/engine.hpp"

#include <format>

#include "core/environment.hpp"
#include "core/shared_library.hpp"
#include "ort/gpu_network.hpp"
#include "ort/providers.hpp"
#include "tensorrt/cache.hpp"
#include "tensorrt/profile.hpp"

namespace inferry {
namespace {

/// Loads the libraries that the provider is linked to, and returns TensorRT's version.
int load_tensorrt() {
  const auto load = [](const std::string& name) {
    return SharedLibrary(find_library(name), ErrorCode::engine_unavailable,
                         "TensorRT 10 is not installed: pip install 'tensorrt-cu13-libs<11'");
  };
  const SharedLibrary builder = load("libnvinfer.so.10");
  load("libnvonnxparser.so.10");
  return builder.function<int32_t()>("getInferLibVersion")();
}

/// Takes the provider's options from `settings`.
EngineOptions take_tensorrt_options(EngineOptions& settings, bool is_half) {
  EngineOptions options = take_prefixed(settings, "trt_");
  for (const auto& [key, value] : options) {
    if (key.starts_with("trt_engine_cache") || key.starts_with("trt_engine_decryption") ||
        key.find("ep_context") != std::string::npos || key == "trt_cuda_graph_enable")
      throw Error(ErrorCode::invalid_argument, "the option '" + key + "' is Inferry's to set");
  }
  options.emplace("trt_fp16_enable", is_half ? "1" : "0");
  options.emplace("trt_engine_cache_enable", "1");
  return options;
}

/// ONNX Runtime names its files after the model's, so that name counts too.
std::string cache_key(const ModelSource& source, const LoadOptions& load,
                      const EngineOptions& provider, const std::string& runtime_version) {
  std::string key = std::format(
      "model: {} {}\nonnxruntime: {}\ntensorrt: {}\ngpu: {}\nNVIDIA_TF32_OVERRIDE: {}\n",
      source.path.filename().native(), model_digest(source), runtime_version, load_tensorrt(),
      gpu_name(load.device), environment_value("NVIDIA_TF32_OVERRIDE"));
  EngineOptions all = provider;
  all.insert(load.options.begin(), load.options.end());
  all.erase("precision");
  for (const auto& [name, value] : all) key += std::format("{}: {}\n", name, value);
  return key;
}

class TensorrtNetwork final : public OrtGpuNetwork {
 public:
  TensorrtNetwork(Ort::Session session, Device device, Profile profile)
      : OrtGpuNetwork(std::move(session), device), profile_(std::move(profile)) {}

  void run(std::span<const Tensor> given, std::vector<Output>& results) override {
    for (size_t i = 0; i < given.size(); ++i) profile_.check(inputs[i].name, given[i].shape());
    OrtGpuNetwork::run(given, results);
  }

 private:
  Profile profile_;
};

class Tensorrt final : public OrtEngine {
 public:
  using OrtEngine::OrtEngine;

  std::vector<std::string> formats() const override { return {"onnx"}; }

  void check_available() override {
    OrtEngine::check_available();
    check_has_provider("Tensorrt");
    if (gpus().empty()) gpu_name({.kind = Device::Kind::cuda});
    preload_cuda_libraries();
    load_tensorrt();
  }

  std::unique_ptr<Network> load(const ModelSource& source, const LoadOptions& options) override {
    if (options.device.is_cpu())
      throw Error(ErrorCode::invalid_argument, "engine tensorrt needs the device cuda, not cpu");
    EngineOptions settings = options.options;
    const bool is_half = take_precision(settings, {"float32", "float16"}) == "float16";
    const ProviderOptions cuda = take_cuda_options(settings, is_half);
    EngineOptions tensorrt = take_tensorrt_options(settings, is_half);
    Profile profile(options.ranges, tensorrt);
    profile.write_to(tensorrt);

    EngineCache cache(cache_key(source, options, tensorrt, version()));
    tensorrt["trt_engine_cache_path"] = cache.folder();
    Ort::SessionOptions all = session_options(options, settings);
    append_tensorrt(all, {tensorrt.begin(), tensorrt.end()}, options.device);
    append_cuda(all, cuda, options.device);
    Ort::Session session = compile(source, all, cache);
    if (!cache.has_engine()) {
      throw Error(ErrorCode::unsupported,
                  "TensorRT can compile no part of this model ahead; use engine onnxruntime");
    }
    cache.publish();
    return std::make_unique<TensorrtNetwork>(std::move(session), options.device,
                                             std::move(profile));
  }

 private:
  Ort::Session compile(const ModelSource& source, const Ort::SessionOptions& options,
                       EngineCache& cache) const {
    try {
      return open(source, options);
    } catch (const Ort::Exception& error) {
      check_not_out_of_memory(error);
      const bool is_damaged =
          std::string_view(error.what()).find("deserialize") != std::string::npos;
      if (!cache.was_found() || !is_damaged) throw;
    }
    cache.discard();
    return compile(source, options, cache);
  }
};

}  // namespace
}  // namespace inferry

int inferry_engine_interface_version() { return inferry::kEngineInterfaceVersion; }

inferry::Engine* inferry_create_engine(const char* library) {
  return new inferry::Tensorrt(library);
}
