#pragma once

namespace inferry {

/// What a pass of a resize reads and writes, and how it sums.
enum class Arithmetic {
  bytes,               ///< (sum + bias) >> shift, clamped to a byte.
  split_bytes,         ///< The same with Pillow's 22-bit weights, each split as high * 256 + low.
  to_shorts,           ///< The same from bytes to int16: OpenCV's first pass.
  from_shorts,         ///< And from int16 to bytes: its second.
  from_shorts_linear,  ///< Its bilinear second pass, which drops 16 bits of each product.
  to_floats,           ///< Its area filter: float32 sums in order, with no fused multiply-add.
  from_floats,
};

}  // namespace inferry
