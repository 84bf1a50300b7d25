#pragma once

#include <cstdint>
#include <string>
#include <vector>

#include "inferry/geometry.hpp"
#include "inferry/tensor.hpp"

namespace inferry {

/// Some of a picture's pixels, as COCO's run-length code.
struct INFERRY_API Mask {
  Size size;
  /// The lengths of the runs outside and inside by turns, down each column from the left.
  std::vector<uint32_t> runs;

  /// The pixels of a [height, width] tensor that are not zero.
  static Mask of(const Tensor& pixels);

  int64_t area() const;
  /// bool of shape [height, width].
  Tensor to_tensor() const;
  /// `runs` in COCO's compressed text form.
  std::string counts() const;
};

}  // namespace inferry
