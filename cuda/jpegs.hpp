#pragma once

#include "context.hpp"
#include "core/driver.hpp"

namespace inferry::cuda {

/// Throws engine_unavailable without nvJPEG's library. What it makes lasts as long as the process.
std::unique_ptr<GpuJpegs> open_nvjpeg(Driver& driver, CUcontext context);

}  // namespace inferry::cuda
