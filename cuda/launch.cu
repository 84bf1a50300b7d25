#include "kernels/copy.hpp"
#include "kernels/preprocess.hpp"
#include "kernels/reduce.hpp"
#include "launch.hpp"

namespace inferry::cuda {
namespace {

struct Team {
  int block;
  int blocks;
  uint8_t* shared;

  template <class Work>
  INFERRY_KERNEL void each(const Work& work) const {
    work(static_cast<int>(threadIdx.x));
    __syncthreads();
  }

  INFERRY_KERNEL int count_up(int32_t* counter) const { return atomicAdd(counter, 1); }
};

// Registers for three blocks on a multiprocessor, which hide each other's waits.
template <class Arguments>
__global__ void __launch_bounds__(kernels::kBlockThreads, 3)
    kernel(const __grid_constant__ Arguments arguments) {
  extern __shared__ uint4 shared[];
  kernels::run_block(arguments, Team{static_cast<int>(blockIdx.x), static_cast<int>(gridDim.x),
                                     reinterpret_cast<uint8_t*>(shared)});
}

template <class Arguments>
cudaError_t launch_with(Arguments arguments, const kernels::Launch& work, cudaStream_t stream) {
  void* parameters[] = {&arguments};
  return cudaLaunchKernel(kernel<Arguments>, dim3(work.blocks), dim3(kernels::kBlockThreads),
                          parameters, work.shared_bytes, stream);
}

}  // namespace

cudaError_t launch(const kernels::Launch& work, cudaStream_t stream) {
  return std::visit([&](const auto& arguments) { return launch_with(arguments, work, stream); },
                    work.arguments);
}

}  // namespace inferry::cuda
