#pragma once

// ONNX Runtime's providers for NVIDIA's GPUs.

#include <onnxruntime_cxx_api.h>

#include <unordered_map>

#include "inferry/engine.hpp"

namespace inferry {

using ProviderOptions = std::unordered_map<std::string, std::string>;

/// Removes the settings that start with `prefix`, and returns them with their keys whole.
EngineOptions take_prefixed(EngineOptions& settings, std::string_view prefix);
/// Removes `precision`, and returns it if it is one of `valid`. The default is the first.
std::string take_precision(EngineOptions& settings, std::initializer_list<std::string_view> valid);

/// Throws engine_unavailable if this ONNX Runtime was built without "CUDA" or "Tensorrt".
void check_has_provider(const std::string& name);
/// The providers' libraries name what they need, but do not know where Python keeps it.
void preload_cuda_libraries();

/// Takes its options from `settings`.
ProviderOptions take_cuda_options(EngineOptions& settings, bool allows_tf32);
void append_cuda(Ort::SessionOptions& session, ProviderOptions options, Device device);
void append_tensorrt(Ort::SessionOptions& session, ProviderOptions options, Device device);

}  // namespace inferry
