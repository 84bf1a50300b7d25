#include "ort/engine.hpp"

#include "inferry/error.hpp"
#include "ort/gpu_network.hpp"
#include "ort/providers.hpp"

namespace inferry {
namespace {

class OnnxRuntime final : public OrtEngine {
 public:
  using OrtEngine::OrtEngine;

  std::vector<std::string> formats() const override { return {"onnx", "ort"}; }

  std::unique_ptr<Network> load(const ModelSource& source, const LoadOptions& options) override {
    if (options.device.is_cpu())
      return std::make_unique<OrtNetwork>(open(source, session_options(options, options.options)));
    gpu_name(options.device);
    check_has_provider("CUDA");
    preload_cuda_libraries();
    EngineOptions settings = options.options;
    const bool allows_tf32 = take_precision(settings, {"float32", "tf32"}) == "tf32";
    const ProviderOptions cuda = take_cuda_options(settings, allows_tf32);
    Ort::SessionOptions session = session_options(options, settings);
    append_cuda(session, cuda, options.device);
    try {
      return std::make_unique<OrtGpuNetwork>(open(source, session), options.device);
    } catch (const Ort::Exception& error) {
      check_not_out_of_memory(error);
      throw;
    }
  }
};

}  // namespace
}  // namespace inferry

int inferry_engine_interface_version() { return inferry::kEngineInterfaceVersion; }

inferry::Engine* inferry_create_engine(const char* library) {
  return new inferry::OnnxRuntime(library);
}
