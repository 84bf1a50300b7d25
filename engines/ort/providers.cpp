#include "ort/providers.hpp"

#include <dlfcn.h>

#include <algorithm>

#include "inferry/error.hpp"

namespace inferry {
namespace {

/// `Update` resets the stream, so that comes second.
template <class Native, class Append>
void append(const std::string& name, ProviderOptions options, Device device,
            const Append& append_it) {
  options["device_id"] = std::to_string(device.index);
  void* const stream = stream_of(device).handle;
  try {
    Native native;
    native.Update(options);
    native.UpdateWithValue("user_compute_stream", stream);
    append_it(*native);
  } catch (const Ort::Exception& error) {
    const std::string message = error.what();
    if (message.find("Failed to load") == std::string::npos)
      throw Error(ErrorCode::invalid_argument, "the " + name + " provider refuses: " + message);
    throw Error(ErrorCode::engine_unavailable,
                "ONNX Runtime's " + name +
                    " provider lacks a library; pip install 'onnxruntime-gpu[cuda,cudnn]' brings "
                    "CUDA's and cuDNN's (" +
                    message + ")");
  }
}

}  // namespace

EngineOptions take_prefixed(EngineOptions& settings, std::string_view prefix) {
  EngineOptions taken = settings;
  const auto has_prefix = [&](const auto& entry) { return entry.first.starts_with(prefix); };
  std::erase_if(taken, std::not_fn(has_prefix));
  std::erase_if(settings, has_prefix);
  return taken;
}

std::string take_precision(EngineOptions& settings, std::initializer_list<std::string_view> valid) {
  const auto entry = settings.extract("precision");
  if (!entry) return std::string(*valid.begin());
  if (std::ranges::count(valid, entry.mapped()) > 0) return entry.mapped();
  std::string names;
  for (const std::string_view name : valid) names.append(names.empty() ? "" : ", ").append(name);
  throw Error(ErrorCode::invalid_argument,
              "this engine has no precision '" + entry.mapped() + "' (valid: " + names + ")");
}

void check_has_provider(const std::string& name) {
  if (std::ranges::count(Ort::GetAvailableProviders(), name + "ExecutionProvider") > 0) return;
  throw Error(ErrorCode::engine_unavailable,
              "this ONNX Runtime has no " + name +
                  "ExecutionProvider: install onnxruntime-gpu in place of onnxruntime");
}

void preload_cuda_libraries() {
  for (const char* name :
       {"libcudart.so.13", "libcublasLt.so.13", "libcublas.so.13", "libcurand.so.10",
        "libnvrtc.so.13", "libcufft.so.12", "libcudnn.so.9"}) {
    // One that PyTorch has loaded must not be loaded twice. ONNX Runtime reports what is missing.
    if (dlopen(name, RTLD_NOW | RTLD_NOLOAD) != nullptr) continue;
    if (const std::string path = find_library(name); path != name) dlopen(path.c_str(), RTLD_NOW);
  }
}

ProviderOptions take_cuda_options(EngineOptions& settings, bool allows_tf32) {
  constexpr std::string_view kPrefix = "cuda_";
  // The default search times every algorithm for each new shape, in the middle of a request.
  ProviderOptions options = {{"cudnn_conv_algo_search", "HEURISTIC"},
                             {"use_tf32", allows_tf32 ? "1" : "0"}};
  for (const auto& [key, value] : take_prefixed(settings, kPrefix)) {
    if (key.ends_with("stream") || key == "cuda_device_id" || key == "cuda_enable_cuda_graph")
      throw Error(ErrorCode::invalid_argument, "the option '" + key + "' is Inferry's to set");
    options[key.substr(kPrefix.size())] = value;
  }
  return options;
}

void append_cuda(Ort::SessionOptions& session, ProviderOptions options, Device device) {
  append<Ort::CUDAProviderOptions>("CUDA", std::move(options), device, [&](const auto& native) {
    session.AppendExecutionProvider_CUDA_V2(native);
  });
}

void append_tensorrt(Ort::SessionOptions& session, ProviderOptions options, Device device) {
  append<Ort::TensorRTProviderOptions>(
      "TensorRT", std::move(options), device,
      [&](const auto& native) { session.AppendExecutionProvider_TensorRT_V2(native); });
}

}  // namespace inferry
