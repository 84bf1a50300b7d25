#pragma once

#include "preprocess/chain.hpp"
#include "preprocess/pass.hpp"

namespace inferry {

/// Padding that a later stage reads.
struct Border {
  Size size;
  Rect content;
  RawColor fill;
};

struct Warping {
  Matrix to_input;  ///< Between pixel indices of the whole output and the whole input.
  Rect output;      ///< The windows of each that the stage writes and reads.
  Rect input;
  Filter filter;
  Warp::Border border;
  RawColor fill;
};

using RowStage = std::variant<Pass, Border, Warping, ToGrey>;

/// Padding that is written straight to the tensor.
struct Fill {
  Rect rect;
  RawColor color;
};

/// All the geometry of a chain for upright pictures of one size: the only place that works it out.
/// Each stage makes just the window that the next one reads, so crops have no stage of their own.
struct Plan {
  /// With `may_reduce`, the decoder may shrink the picture before the first resize.
  Plan(const Chain& chain, Size upright, bool may_reduce, const Limits& limits);

  size_t table_bytes() const;

  int reduction = 1;
  Size decoded;                  ///< The upright picture after `reduction`.
  Rect window;                   ///< What is read of that.
  std::vector<RowStage> stages;  ///< Their result lands in `mapping.content`.
  std::vector<Fill> fills;
  Mapping mapping;
};

}  // namespace inferry
