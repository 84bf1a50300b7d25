#pragma once

#include "inferry/converter.hpp"

namespace inferry {

// The two directions of the default converter.

/// `given` itself if the engine can read it, and otherwise one checked copy.
Tensor to_engine_tensor(const Tensor& given, const TensorInfo& input);
/// Puts `output` in `buffer` unless it is there already, and returns that view of the buffer.
Tensor into_buffer(const Tensor& output, const Tensor& buffer);

/// The start of a buffer, as a tensor of `shape`. Throws if the buffer is too small.
Tensor buffer_view(const Tensor& buffer, const Shape& shape);
/// Throws unless a tensor of this shape fits the description.
void check_shape(const Shape& shape, const TensorInfo& info);
/// Throws unless every value of `tensor` is kept when it becomes `dtype`.
void check_lossless(const Tensor& tensor, DType dtype);

std::shared_ptr<const Converter> make_ragged_converter();

}  // namespace inferry
