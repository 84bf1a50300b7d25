#pragma once

#include "preprocess/chain.hpp"

namespace inferry {

struct SizeRange {
  Size least;
  Size usual;
  Size most;
};

/// The sizes that a chain makes of pictures, if it bounds them. Sides that vary count from 32,
/// since few networks take less.
std::optional<SizeRange> size_range(const Chain& chain);

}  // namespace inferry
