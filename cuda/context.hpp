#pragma once

#include <cuda.h>
#include <cuda_runtime_api.h>

namespace inferry::cuda {

/// Throws an Error that names the operation.
void check(cudaError_t status, const char* operation);

/// Throws engine_unavailable, saying what is missing, in place of returning 0.
int count_gpus();

/// The context that the GPU's users share. It is never released.
CUcontext primary_context(int index);

/// Makes a context current, and then restores the thread's own. cudaSetDevice would change the GPU
/// that PyTorch uses on this thread, and setting it back could start a context on another.
class Current {
 public:
  explicit Current(CUcontext context) noexcept;
  Current(const Current&) = delete;
  Current& operator=(const Current&) = delete;
  ~Current();

 private:
  bool is_pushed_;
};

}  // namespace inferry::cuda
