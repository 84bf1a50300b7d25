#include "tasks/heads/map_output.hpp"

#include <algorithm>

#include "tasks/heads/taps.hpp"

namespace inferry {
namespace {

/// The config's layout is that of the input, so the shape has the first word.
bool has_channels_first(const HeadContext& context, const Shape& shape) {
  if (shape[1] == 1 || shape[3] == 1) return shape[1] == 1;
  const auto misfit = [&](int64_t height, int64_t width) {
    return std::abs(std::log(static_cast<double>(height * context.input.width) /
                             static_cast<double>(width * context.input.height)));
  };
  const double planar = misfit(shape[2], shape[3]);
  const double packed = misfit(shape[1], shape[2]);
  constexpr double kClearly = 0.1;
  return std::abs(planar - packed) > kClearly ? planar < packed
                                              : context.spec.input.layout == Layout::nchw;
}

}  // namespace

MapOutput::MapOutput(const HeadContext& context, size_t index)
    : index_(index), shape_(context.outputs[index].shape) {
  if ((shape_.size() != 3 && shape_.size() != 4) || shape_[0] != 1 ||
      std::ranges::count(shape_, 0) > 0) {
    fail(ErrorCode::invalid_model,
         "a map has the shape [batch, height, width], with or without channels");
  }
  check_keeps_axes(context.spec);
  if (shape_.size() == 3) {
    shape_ = with_any(shape_, {1, 2});
    return;
  }
  const bool is_first = has_channels_first(context, shape_);
  channels_ = shape_[is_first ? 1 : 3];
  is_planar_ = is_first || channels_ == 1;
  shape_ = with_any(shape_, {2, is_first ? 3 : 1});
}

Tensor MapOutput::read(std::span<const Tensor> outputs, DType dtype) const {
  Tensor map = whole(outputs).cast(dtype).contiguous();
  if (map.rank() == 3) return map;
  return channels_ == 1 && shape_[3] == 1 ? map.select(3, 0) : map.select(0, 0);
}

Size MapOutput::size_of(const Tensor& map) const {
  const size_t axis = is_planar_ ? 1 : 0;
  return {static_cast<int>(map.shape()[axis]), static_cast<int>(map.shape()[axis + 1])};
}

}  // namespace inferry
