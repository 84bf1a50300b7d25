#pragma once

#include <cuda_runtime_api.h>

#include "kernels/arguments.hpp"

namespace inferry::cuda {

cudaError_t launch(const kernels::Launch& work, cudaStream_t stream);

}  // namespace inferry::cuda
