#include "ort/engine.hpp"

#include <cstdlib>
#include <ranges>

#include "core/shared_library.hpp"

namespace inferry {
namespace {

// The oldest API that has everything used here, so that older libraries work too.
constexpr uint32_t kApiVersion = 20;

}  // namespace

OrtEngine::OrtEngine(std::string library)
    : library_(library.empty() ? "libonnxruntime.so.1" : std::move(library)) {}

void OrtEngine::check_available() {
  const std::scoped_lock lock(mutex_);
  if (environment_ != nullptr) return;
  // Nothing else stops the event that ONNX Runtime sends as it starts.
  setenv("ORT_DISABLE_TELEMETRY", "1", 0);  // NOLINT(concurrency-mt-unsafe)
  const SharedLibrary library(library_, ErrorCode::engine_unavailable,
                              "engine onnxruntime is not installed: pip install onnxruntime, or "
                              "set INFERRY_ONNXRUNTIME_LIBRARY to its library");
  INFERRY_IMPORT(library, OrtGetApiBase);
  const OrtApi* api = OrtGetApiBase()->GetApi(kApiVersion);
  version_ = OrtGetApiBase()->GetVersionString();
  if (api == nullptr) {
    throw Error(ErrorCode::engine_unavailable,
                "ONNX Runtime " + version_ + " is too old: install 1.20 or later");
  }
  Ort::InitApi(api);
  // Errors reach the caller as exceptions, so its log is dropped.
  const auto drop = [](void*, OrtLoggingLevel, const char*, const char*, const char*, const char*) {
  };
  environment_ = Ort::Env(ORT_LOGGING_LEVEL_FATAL, "inferry", drop, nullptr);
  environment_.DisableTelemetryEvents();
}

Ort::Session OrtEngine::open(const ModelSource& source, const Ort::SessionOptions& options) const {
  return source.path.empty()
             ? Ort::Session(environment_, source.bytes.data(), source.bytes.size(), options)
             : Ort::Session(environment_, source.path.c_str(), options);
}

Ort::SessionOptions session_options(const LoadOptions& options, const EngineOptions& settings) {
  Ort::SessionOptions session;
  session.SetIntraOpNumThreads(options.threads / options.streams);
  // It would keep a plan for every input shape that it has ever seen.
  session.DisableMemPattern();
  // Its threads would otherwise go on spinning while the next picture is decoded.
  session.AddConfigEntry("session.force_spinning_stop", "1");
  for (const auto& [key, value] : settings) {
    if (key == "custom_op_libraries") {
      for (const auto path : std::views::split(value, ':'))
        session.RegisterCustomOpsLibrary(std::string(path.begin(), path.end()).c_str());
    } else if (key == "optimize" && (value == "0" || value == "1")) {
      session.SetGraphOptimizationLevel(value == "0" ? ORT_DISABLE_ALL : ORT_ENABLE_ALL);
    } else if (key.find('.') != std::string::npos) {
      session.AddConfigEntry(key.c_str(), value.c_str());
    } else {
      throw Error(ErrorCode::invalid_argument,
                  "unknown onnxruntime option '" + key +
                      "' (valid: custom_op_libraries, optimize as 0 or 1, and its session.* and "
                      "other dotted keys; on a GPU also precision and cuda_*)");
    }
  }
  return session;
}

}  // namespace inferry
