#include "context.hpp"

#include <format>

#include "core/shared_library.hpp"

namespace inferry::cuda {
namespace {

struct DriverApi {
  static const DriverApi& get() {
    static const auto* const api = new DriverApi;
    return *api;
  }

  SharedLibrary library{"libcuda.so.1", ErrorCode::engine_unavailable,
                        "NVIDIA's driver is not installed"};
  INFERRY_IMPORT(library, cuDriverGetVersion);
  INFERRY_IMPORT(library, cuDeviceGet);
  INFERRY_IMPORT(library, cuDevicePrimaryCtxRetain);
  INFERRY_IMPORT(library, cuCtxPushCurrent_v2);
  INFERRY_IMPORT(library, cuCtxPopCurrent_v2);
};

[[noreturn]] void fail_unavailable(const std::string& cause) {
  throw Error(ErrorCode::engine_unavailable, cause);
}

}  // namespace

void check(cudaError_t status, const char* operation) {
  if (status == cudaSuccess) return;
  throw Error(
      status == cudaErrorMemoryAllocation ? ErrorCode::out_of_memory : ErrorCode::engine_failure,
      std::format("CUDA cannot {}: {}", operation, cudaGetErrorString(status)));
}

int count_gpus() {
  int version = 0;
  DriverApi::get().cuDriverGetVersion(&version);
  if (version > 0 && version / 1000 < CUDART_VERSION / 1000) {
    fail_unavailable(std::format("NVIDIA's driver is for CUDA {}.{}, and Inferry needs one for {}",
                                 version / 1000, version % 1000 / 10, CUDART_VERSION / 1000));
  }
  int count = 0;
  const cudaError_t status = cudaGetDeviceCount(&count);
  if (status != cudaSuccess || count == 0)
    fail_unavailable(std::format("NVIDIA's driver finds no GPU ({})", cudaGetErrorString(status)));
  return count;
}

CUcontext primary_context(int index) {
  CUdevice device = 0;
  CUcontext context = nullptr;
  CUresult status = DriverApi::get().cuDeviceGet(&device, index);
  if (status == CUDA_SUCCESS) status = DriverApi::get().cuDevicePrimaryCtxRetain(&context, device);
  if (status == CUDA_ERROR_OUT_OF_MEMORY)
    throw Error(ErrorCode::out_of_memory, "the GPU has no memory for a CUDA context");
  if (status != CUDA_SUCCESS)
    fail_unavailable(
        std::format("the driver gave error {} for a context", static_cast<int>(status)));
  return context;
}

// A push fails only if the driver has shut down, and then so does the call that follows.
// NOLINTBEGIN(bugprone-exception-escape): the driver was loaded to make the context.
Current::Current(CUcontext context) noexcept
    : is_pushed_(DriverApi::get().cuCtxPushCurrent_v2(context) == CUDA_SUCCESS) {}

Current::~Current() {
  CUcontext popped = nullptr;
  if (is_pushed_) DriverApi::get().cuCtxPopCurrent_v2(&popped);
}
// NOLINTEND(bugprone-exception-escape)

}  // namespace inferry::cuda
