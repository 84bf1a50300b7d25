#pragma once

#include "inferry/tensor.hpp"
#include "kernels/arguments.hpp"
#include "preprocess/plan.hpp"

namespace inferry {

class Gpu;

/// A Plan in the form that the GPU's kernel reads, and in its memory.
struct DeviceProgram {
  DeviceProgram(const Plan& plan, const OutputTransform& output, Gpu& gpu);

  kernels::Program program;
  int shared_bytes = 0;
  int64_t scratch_bytes = 0;  ///< In place of shared memory, for each picture.
  Tensor memory;
};

kernels::Elements fill_elements(const RawColor& color, const OutputTransform& output);

}  // namespace inferry
