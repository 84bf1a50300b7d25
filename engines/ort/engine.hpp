#pragma once

#include <onnxruntime_cxx_api.h>

#include <mutex>

#include "inferry/engine.hpp"

namespace inferry {

/// An engine on ONNX Runtime, whose library it loads at the first `check_available`.
class OrtEngine : public Engine {
 public:
  explicit OrtEngine(std::string library);

  void check_available() override;

 protected:
  Ort::Session open(const ModelSource& source, const Ort::SessionOptions& options) const;
  const std::string& version() const { return version_; }

 private:
  std::string library_;
  std::string version_;
  std::mutex mutex_;
  Ort::Env environment_{nullptr};
};

/// `settings` are the engine options that no provider has taken.
Ort::SessionOptions session_options(const LoadOptions& options, const EngineOptions& settings);

}  // namespace inferry
