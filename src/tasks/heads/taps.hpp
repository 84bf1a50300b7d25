#pragma once

#include <span>
#include <vector>

#include "inferry/spec.hpp"

namespace inferry {

/// Which samples of a network's map each pixel along one side of the original is made from.
struct Taps {
  int width = 1;           ///< Samples for each pixel.
  std::vector<int> first;  ///< Never falls.
  std::vector<float> weights;

  std::span<const float> of(int pixel) const {
    return {&weights[static_cast<size_t>(pixel) * width], static_cast<size_t>(width)};
  }
};

/// How a map that covers a network's whole input is laid over the original, with the arithmetic of
/// torch's `interpolate`. Padding is never read, and what a crop left out gets the nearest edge.
struct MapTaps {
  /// With `refine`, the map is first enlarged that many times, bilinearly.
  MapTaps(const Mapping& mapping, Size map, Filter filter, int refine = 1);

  Taps x;
  Taps y;
};

/// Throws if the steps do more than scale and shift the picture.
void check_keeps_axes(const ModelSpec& spec);

}  // namespace inferry
