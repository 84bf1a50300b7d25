#pragma once

// The ways in which a picture's pixels reach the GPU's kernel.

#include "image/decoder.hpp"
#include "kernels/arguments.hpp"
#include "preprocess/plan.hpp"

namespace inferry {

class Gpu;

struct DeviceSource {
  kernels::Source source;
  Tensor memory{};  ///< Empty if the pixels are the caller's.
};

/// Pixels that are on the GPU already.
DeviceSource source_in_place(const Decoder& decoder, const Plan& plan);
/// Decodes the plan's window on this thread, and starts to upload it.
DeviceSource uploaded_source(Decoder& decoder, const Plan& plan, Gpu& gpu);
/// Room for the GPU to decode the whole picture into, as packed RGB.
DeviceSource source_to_decode(const Decoder& decoder, const Plan& plan, Gpu& gpu);

}  // namespace inferry
