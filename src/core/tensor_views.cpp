#include "core/fail.hpp"
#include "inferry/tensor.hpp"

namespace inferry {

size_t Tensor::checked_axis(int axis) const {
  if (axis < -rank() || axis >= rank()) {
    fail(ErrorCode::invalid_argument, "shape {} has no axis {}", to_string(shape_), axis);
  }
  return static_cast<size_t>(axis < 0 ? axis + rank() : axis);
}

void Tensor::advance(int64_t elements) {
  if (size() == 0) return;
  data_ = static_cast<std::byte*>(data_) + elements * static_cast<int64_t>(item_size(dtype_));
}

Tensor Tensor::reshape(const Shape& shape) const {
  check_contiguous("reshape");
  Shape resolved = shape;
  if (const auto open = std::ranges::find(resolved, -1); open != resolved.end()) {
    *open = 1;
    *open = size() / std::max<int64_t>(byte_size(resolved, DType::uint8), 1);
  }
  if (byte_size(resolved, dtype_) != nbytes()) {
    fail(ErrorCode::invalid_argument, "cannot reshape {} to {}", to_string(shape_),
         to_string(shape));
  }
  Tensor view =
      borrow(data_, std::move(resolved), dtype_, {.device = device_, .read_only = read_only_});
  view.owner_ = owner_;
  return view;
}

Tensor Tensor::slice(int axis, int64_t start, int64_t stop, int64_t step) const {
  if (step < 1) fail(ErrorCode::invalid_argument, "slice: step {} is not positive; use flip", step);
  const size_t at = checked_axis(axis);
  const auto bounded = [&](int64_t index) {
    return std::clamp<int64_t>(index < 0 ? index + shape_[at] : index, 0, shape_[at]);
  };
  const int64_t length = bounded(stop) - bounded(start);
  Tensor view = *this;
  view.shape_[at] = length > 0 ? (length - 1) / step + 1 : 0;
  if (view.shape_[at] > 1) view.strides_[at] *= step;
  view.advance(bounded(start) * strides_[at]);
  return view;
}

Tensor Tensor::select(int axis, int64_t index) const {
  const size_t at = checked_axis(axis);
  if (index < -shape_[at] || index >= shape_[at]) {
    fail(ErrorCode::invalid_argument, "axis {} of shape {} has no index {}", axis,
         to_string(shape_), index);
  }
  Tensor view = *this;
  view.advance((index < 0 ? index + shape_[at] : index) * strides_[at]);
  view.shape_.erase(view.shape_.begin() + static_cast<ptrdiff_t>(at));
  view.strides_.erase(view.strides_.begin() + static_cast<ptrdiff_t>(at));
  return view;
}

Tensor Tensor::permute(const std::vector<int>& axes) const {
  Tensor view = *this;
  std::vector<bool> taken(shape_.size());
  for (size_t to = 0; to < std::min(axes.size(), taken.size()); ++to) {
    const size_t from = checked_axis(axes[to]);
    taken[from] = true;
    view.shape_[to] = shape_[from];
    view.strides_[to] = strides_[from];
  }
  if (axes.size() != taken.size() || std::ranges::count(taken, false) > 0) {
    fail(ErrorCode::invalid_argument, "permute: {} does not name each axis of shape {} once",
         to_string(Shape(axes.begin(), axes.end())), to_string(shape_));
  }
  return view;
}

Tensor Tensor::flip(int axis) const {
  const size_t at = checked_axis(axis);
  Tensor view = *this;
  view.advance((shape_[at] - 1) * strides_[at]);
  view.strides_[at] = -strides_[at];
  return view;
}

}  // namespace inferry
