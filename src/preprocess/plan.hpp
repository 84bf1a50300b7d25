#pragma once

#include <memory>
#include <mutex>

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

  int taps() const { return filter == Filter::bicubic ? 4 : (filter == Filter::bilinear ? 2 : 1); }
  bool is_affine() const {
    return to_input[6] == 0 && to_input[7] == 0 && static_cast<float>(to_input[8]) == 1;
  }
};

using RowStage = std::variant<Pass, Border, Warping, ToGrey>;

/// Padding that is written straight to the tensor.
struct Fill {
  Rect rect;
  RawColor color;
};

struct DeviceProgram;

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

  /// Its copy on the pipeline's GPU, once it has been used there.
  mutable struct {
    std::mutex mutex;
    std::shared_ptr<const DeviceProgram> program;
  } on_device;
};

/// The size that the chain makes of a picture, without the cost of a plan.
Size output_size(const Chain& chain, Size upright, const Limits& limits);

}  // namespace inferry
