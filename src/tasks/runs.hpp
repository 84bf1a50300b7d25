#pragma once

#include "core/fail.hpp"
#include "inferry/mask.hpp"

namespace inferry {

/// Builds a Mask from the places where it begins and ends, which come in order.
class RunWriter {
 public:
  explicit RunWriter(Size size) : mask_{size, {}} {
    if (size.area() > UINT32_MAX)
      fail(ErrorCode::limit_exceeded, "a mask may have {} pixels", UINT32_MAX);
  }

  bool is_inside() const { return mask_.runs.size() % 2 == 1; }

  /// `index` counts down each column from the left.
  void toggle(int64_t index) {
    if (index == last_ && !mask_.runs.empty()) {
      last_ -= mask_.runs.back();
      mask_.runs.pop_back();
      return;
    }
    mask_.runs.push_back(static_cast<uint32_t>(index - last_));
    last_ = index;
  }

  Mask finish() {
    if (last_ < mask_.size.area())
      mask_.runs.push_back(static_cast<uint32_t>(mask_.size.area() - last_));
    return std::move(mask_);
  }

 private:
  Mask mask_;
  int64_t last_ = 0;
};

/// A mask for each value of a [height, width] tensor of whole numbers, in their order.
std::vector<std::pair<int, Mask>> masks_by_id(const Tensor& ids);

}  // namespace inferry
