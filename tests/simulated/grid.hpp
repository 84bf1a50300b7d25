#pragma once

#include "kernels/arguments.hpp"

namespace inferry::test {

/// What memory holds that nothing has written.
constexpr uint8_t kGarbage = 0xCD;

/// Runs every thread of every block of the launch, one after another.
void run_grid(const kernels::Launch& launch);

}  // namespace inferry::test
