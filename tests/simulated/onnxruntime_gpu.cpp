// A stand-in for onnxruntime-gpu and TensorRT. It runs models on the real ONNX Runtime's CPU, in
// order with the simulated GPU's stream, and writes down what the providers were asked for.

#include <onnxruntime_c_api.h>

#include <array>
#include <filesystem>
#include <fstream>
#include <map>
#include <utility>

#include "core/environment.hpp"
#include "core/shared_library.hpp"
#include "gpu.hpp"

namespace {

struct Options {
  std::map<std::string, std::string> texts;
  void* stream = nullptr;
};

const OrtApiBase* real_base() {
  const inferry::SharedLibrary library(inferry::environment_value("REAL_ONNXRUNTIME_LIBRARY"),
                                       inferry::ErrorCode::not_found, "no real ONNX Runtime");
  return library.function<const OrtApiBase*()>("OrtGetApiBase")();
}

const OrtApi* real = nullptr;
std::string journal;
std::filesystem::path cache;
void* compute_stream = nullptr;

template <class Native>
OrtStatus* create(Native** options) noexcept {
  *options = reinterpret_cast<Native*>(new (std::nothrow) Options);
  return nullptr;
}

template <class Native>
void release(Native* options) noexcept {
  delete reinterpret_cast<Options*>(options);
}

// NOLINTBEGIN(bugprone-exception-escape): the C API is noexcept, and a test may as well stop.

/// As in ONNX Runtime, it starts from the defaults each time.
template <class Native>
OrtStatus* update(Native* native, const char* const* keys, const char* const* values,
                  size_t count) noexcept {
  Options& options = *reinterpret_cast<Options*>(native) = {};
  for (size_t i = 0; i < count; ++i) options.texts[keys[i]] = values[i];
  return nullptr;
}

template <class Native>
OrtStatus* update_with_value(Native* native, const char* key, void* value) noexcept {
  Options& options = *reinterpret_cast<Options*>(native);
  options.texts[key] = std::to_string(reinterpret_cast<uintptr_t>(options.stream = value));
  return nullptr;
}

template <class Native>
OrtStatus* append(OrtSessionOptions* /*session*/, const Native* native) noexcept {
  const auto& [texts, stream] = *reinterpret_cast<const Options*>(native);
  const char* provider = std::is_same_v<Native, OrtCUDAProviderOptionsV2> ? "cuda" : "tensorrt";
  for (const auto& [key, value] : texts)
    journal.append(provider).append(" ").append(key).append(" ").append(value).append("\n");
  if (texts.contains("trt_engine_cache_path")) cache = texts.at("trt_engine_cache_path");
  compute_stream = stream;
  return nullptr;
}

OrtStatus* create_session(const OrtEnv* environment, const char* path,
                          const OrtSessionOptions* options, OrtSession** session) noexcept {
  if (!cache.empty() && !std::string_view(path).ends_with("unsupported.onnx")) {
    std::string engine;
    if (!(std::ifstream(cache / "model.engine") >> engine)) {
      std::ofstream(cache / "model.engine") << "compiled";
      journal += "engine compiled 1\n";
    } else if (engine != "compiled") {
      return real->CreateStatus(ORT_EP_FAIL, "TensorRT EP could not deserialize engine from cache");
    }
  }
  cache.clear();
  return real->CreateSession(environment, path, options, session);
}

OrtStatus* run(OrtSession* session, const OrtRunOptions* options,
               const OrtIoBinding* binding) noexcept {
  if (!inferry::environment_value("SIMULATED_ARENA_IS_FULL").empty())
    return real->CreateStatus(ORT_FAIL, "Failed to allocate memory for requested buffer of size 9");
  simulated_finish(compute_stream);
  return real->RunWithBinding(session, options, binding);
}

// NOLINTEND(bugprone-exception-escape)

const OrtApi* with_providers() {
  real = real_base()->GetApi(ORT_API_VERSION);
  auto* api = new OrtApi(*real);
  api->GetAvailableProviders = [](char*** names, int* count) noexcept -> OrtStatus* {
    static std::array all = {"TensorrtExecutionProvider", "CUDAExecutionProvider"};
    *names = const_cast<char**>(all.data());
    *count = all.size();
    return nullptr;
  };
  api->ReleaseAvailableProviders = [](char**, int) noexcept -> OrtStatus* { return nullptr; };
  api->CreateMemoryInfo = [](const char*, OrtAllocatorType, int, OrtMemType,
                             OrtMemoryInfo** info) noexcept {
    return real->CreateCpuMemoryInfo(OrtArenaAllocator, OrtMemTypeDefault, info);
  };
  api->CreateCUDAProviderOptions = create;
  api->CreateTensorRTProviderOptions = create;
  api->ReleaseCUDAProviderOptions = release;
  api->ReleaseTensorRTProviderOptions = release;
  api->UpdateCUDAProviderOptions = update;
  api->UpdateTensorRTProviderOptions = update;
  api->UpdateCUDAProviderOptionsWithValue = update_with_value;
  api->UpdateTensorRTProviderOptionsWithValue = update_with_value;
  api->SessionOptionsAppendExecutionProvider_CUDA_V2 = append;
  api->SessionOptionsAppendExecutionProvider_TensorRT_V2 = append;
  api->CreateSession = create_session;
  api->RunWithBinding = run;
  return api;
}

}  // namespace

extern "C" {

INFERRY_API const OrtApiBase* OrtGetApiBase() noexcept {  // NOLINT(bugprone-exception-escape)
  static const OrtApi* const api = with_providers();
  static const OrtApiBase base{[](uint32_t) noexcept { return api; },
                               real_base()->GetVersionString};
  return &base;
}

INFERRY_API int32_t getInferLibVersion() {
  return std::stoi("0" + inferry::environment_value("SIMULATED_TENSORRT_VERSION"));
}

/// "PROVIDER KEY VALUE" for each option since the last call.
INFERRY_API const char* simulated_journal() {
  static std::string taken;
  taken = std::exchange(journal, {});
  return taken.c_str();
}
}
