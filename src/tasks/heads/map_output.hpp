#pragma once

#include "tasks/heads/head.hpp"

namespace inferry {

/// An output with some channels for each place of the network's input.
class MapOutput {
 public:
  /// Takes [1, height, width], or that with channels after the batch or at the end.
  MapOutput(const HeadContext& context, size_t index);

  int64_t channels() const { return channels_; }
  bool is_planar() const { return is_planar_; }
  const Tensor& whole(std::span<const Tensor> outputs) const {
    return checked_output(outputs, index_, shape_);
  }
  /// [channels, height, width], or [height, width, channels], contiguous.
  Tensor read(std::span<const Tensor> outputs, DType dtype = DType::float32) const;
  Size size_of(const Tensor& map) const;

 private:
  size_t index_;
  Shape shape_;
  bool is_planar_ = true;
  int64_t channels_ = 1;
};

}  // namespace inferry
