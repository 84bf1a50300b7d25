#pragma once

#include "tasks/heads/taps.hpp"

namespace inferry {

/// Makes masks at the original's size from a network's prototypes, as Ultralytics does with
/// `retina_masks`. It works down the columns, so a mask is never held as pixels.
class InstanceMasks {
 public:
  /// `prototypes` is contiguous float32 of shape [count, height, width].
  InstanceMasks(Tensor prototypes, const Mapping& mapping);

  /// Where the weighted sum of the prototypes is above 0, inside the box.
  Mask make(std::span<const float> coefficients, const Box& box);

 private:
  /// Leaves the sums that the window reads in `sums_`, column by column.
  Rect add_up(std::span<const float> coefficients, Rect window);

  Tensor prototypes_;
  Size size_;
  Size original_;
  MapTaps taps_;
  std::vector<int>
      first_pixel_;  // For each row of the map, the first whose taps start at or after it.
  std::vector<float> line_;
  std::vector<float> sums_;
};

}  // namespace inferry
