#include "inferry/model.hpp"
#include "inferry/system.hpp"
#include "runtime/registry.hpp"

namespace inferry {
namespace {

/// A folder that was tuned elsewhere still loads where its engine is not installed.
bool is_installed(const std::string& engine) {
  try {
    find_engine(engine)->check_available();
    return true;
  } catch (const Error& error) {
    if (error.code() == ErrorCode::engine_unavailable) return false;
    throw;
  }
}

}  // namespace

ModelOptions with_defaults(const ModelSpec::Runtime& runtime, ModelOptions options) {
  if (!options.device.is_cpu()) return options;
  const bool names_engine = !runtime.engine.empty() && runtime.engine != "auto";
  if (options.engine == "auto" && names_engine && is_installed(runtime.engine))
    options.engine = runtime.engine;
  if (options.threads == 0 && runtime.threads > 0)
    options.threads = std::min(runtime.threads, available_cores());
  if (options.streams == 0) options.streams = runtime.streams;
  if (options.batch_size == 0) options.batch_size = runtime.batch_size;
  if (runtime.precision == DType::bfloat16 && options.engine == runtime.engine)
    options.options.emplace("INFERENCE_PRECISION_HINT", "bf16");
  return options;
}

}  // namespace inferry
