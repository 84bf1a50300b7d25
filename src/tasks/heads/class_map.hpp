#pragma once

#include "tasks/heads/taps.hpp"

namespace inferry {

/// Contiguous scores of some classes for each place of a map.
struct Scores {
  const float* data;
  Size size;
  int classes;
  bool is_planar;
};

/// The best class of each pixel of the original, after the scores are resampled with two taps. `Id`
/// is uint8_t or int32_t.
template <class Id>
void best_classes(const Scores& scores, const MapTaps& taps, Id* ids);

}  // namespace inferry
