#pragma once

#include "inferry/tensor.hpp"

namespace inferry {

/// A map as a 16-bit grey PNG, whose 0 stands for `low` and whose 65535 for `high`.
struct MapPng {
  /// The range is that of the finite values. NaN becomes 0.
  explicit MapPng(const Tensor& map);

  std::string base64() const;

  float low = 0;
  float high = 0;
  std::vector<uint8_t> file;
};

}  // namespace inferry
