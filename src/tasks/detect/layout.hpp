#pragma once

#include <functional>

#include "tasks/heads/gpu_reductions.hpp"
#include "tasks/heads/head.hpp"

namespace inferry {

using BoxFormat = ModelSpec::BoxFormat;
using BoxUnits = ModelSpec::BoxUnits;

struct Candidate {
  float score;
  int id;
  int64_t row;                   ///< In `Candidates::extras`.
  std::array<float, 4> numbers;  ///< The box, as the network gives it.
};

/// What scores above the threshold, in any order.
struct Candidates {
  std::vector<Candidate> all{};
  /// float32 of shape [rows, count]: mask coefficients, keypoints or an angle.
  std::optional<Tensor> extras{};
  std::optional<Tensor> bitmaps{};  ///< [rows, height, width], of the original's size.
};

/// How to read a kind of detector's outputs, and the defaults of its own library.
struct BoxLayout {
  using Reader =
      std::function<Candidates(std::span<const Tensor> outputs, Size input, float threshold)>;

  Reader read{};
  std::optional<Sieve> sieve{};      ///< If `read` passes over the places that it would drop.
  std::optional<int64_t> classes{};  ///< Empty if the outputs do not show it.
  BoxFormat format = BoxFormat::xyxy;
  std::optional<BoxUnits> units = BoxUnits::pixels;  ///< Empty to tell by the numbers.
  double score = 0.25;
  std::optional<double> iou{};  ///< Empty for a network that needs no suppression.
  int max_objects = 300;
  float class_spacing = 0;  ///< See Suppression.

  std::optional<size_t> prototypes{};  ///< The output that masks are made from.
  bool has_extras = false;
  int keypoint_size = 3;
  bool can_batch = true;
  bool ignores_padding = false;  ///< Its fractions are of the picture, not of the whole input.
  /// Set if its library undoes a letterbox with one factor for both axes, from this point.
  std::optional<Align> one_scale{};
};

// Each throws unless the outputs fit.

BoxLayout yolo_layout(const HeadContext& context);
BoxLayout yolov5_layout(const HeadContext& context);
BoxLayout yolox_layout(const HeadContext& context);
BoxLayout rows_layout(const HeadContext& context);
BoxLayout boxes_layout(const HeadContext& context);
BoxLayout detr_layout(const HeadContext& context);
BoxLayout paddle_layout(const HeadContext& context);
BoxLayout picodet_layout(const HeadContext& context);

/// A class id from a network that gives it as a float, or -1.
inline int class_id(float value) {
  return value >= 0 && value < 1e9F ? static_cast<int>(value) : -1;
}

inline std::array<float, 4> four_at(const float* first, ptrdiff_t step = 1) {
  return {first[0], first[step], first[2 * step], first[3 * step]};
}

/// Calls `take(index)` for each value above the threshold.
void for_each_above(std::span<const float> values, float threshold,
                    const std::function<void(int64_t)>& take);

/// The places of a grid that covers `input` with cells of `stride`.
inline Size grid_size(Size input, double stride) {
  return {static_cast<int>(std::ceil(input.height / stride)),
          static_cast<int>(std::ceil(input.width / stride))};
}

}  // namespace inferry
