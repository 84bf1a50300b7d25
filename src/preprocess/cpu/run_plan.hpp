#pragma once

#include "image/decoder.hpp"
#include "preprocess/cpu/kernel.hpp"

namespace inferry {

/// Streams the decoder's rows through the plan's stages into the slot.
void run_plan(const Plan& plan, Decoder& decoder, const Slot& slot);

void fill_slot(const Fill& fill, const Slot& slot);

}  // namespace inferry
