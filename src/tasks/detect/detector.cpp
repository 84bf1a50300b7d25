#include <algorithm>

#include "preprocess/geometry.hpp"
#include "tasks/detect/instance_masks.hpp"
#include "tasks/detect/suppress.hpp"
#include "tasks/heads/kernels.hpp"

namespace inferry {
namespace {

using Kind = ModelSpec::Head;

/// Only what the shapes leave no doubt of.
Kind guessed_head(const HeadContext& context) {
  const auto& outputs = context.outputs;
  if (std::ranges::count(outputs, "pred_boxes", &OutputShape::name) > 0) return Kind::detr;
  if (outputs[0].rank() == 2) return Kind::paddle;
  if (std::ranges::count(outputs, 3, &OutputShape::rank) == 2) return Kind::boxes;
  if (outputs[0].rank() == 3 && outputs[0].shape[1] < outputs[0].shape[2]) return Kind::yolo;
  fail(ErrorCode::invalid_config,
       "set postprocess.head to say how the detector's outputs are laid out");
}

BoxLayout layout_of(const HeadContext& context) {
  const auto head = context.spec.postprocess.head;
  switch (head ? *head : guessed_head(context)) {
    case Kind::yolox: return yolox_layout(context);
    case Kind::yolo: return yolo_layout(context);
    case Kind::yolov5: return yolov5_layout(context);
    case Kind::rows: return rows_layout(context);
    case Kind::boxes: return boxes_layout(context);
    case Kind::detr: return detr_layout(context);
    case Kind::paddle: return paddle_layout(context);
    case Kind::picodet: return picodet_layout(context);
    default: fail(ErrorCode::invalid_config, "that head reads text; it does not detect objects");
  }
}

/// The mapping of a letterbox, as if neither side had been rounded to whole pixels.
Matrix with_one_scale(const Mapping& mapping, Align usual) {
  const auto& [original, input, content, matrix] = mapping;
  const double scale = std::max(static_cast<double>(original.width) / input.width,
                                static_cast<double>(original.height) / input.height);
  if (std::abs(original.width / scale - content.width) >= 1 ||
      std::abs(original.height / scale - content.height) >= 1 || matrix[1] != 0 || matrix[3] != 0)
    return matrix;
  const bool is_centred = std::abs(input.width - content.right() - content.left) <= 1 &&
                          std::abs(input.height - content.bottom() - content.top) <= 1;
  if (content.left + content.top == 0 && (!is_centred || usual != Align::center))
    return scale_and_shift({scale, scale}, {0, 0});
  if (!is_centred) return matrix;
  return scale_and_shift({scale, scale}, {(original.width - input.width * scale) / 2,
                                          (original.height - input.height * scale) / 2});
}

Box clipped_bounds(std::span<const Point> points, Size size) {
  const auto [left, right] = std::ranges::minmax(points, {}, &Point::x);
  const auto [top, bottom] = std::ranges::minmax(points, {}, &Point::y);
  const auto clip = [](double value, int side) {
    return value > 0 ? static_cast<float>(std::min<double>(value, side)) : 0.F;
  };
  return {clip(left.x, size.width), clip(top.y, size.height), clip(right.x, size.width),
          clip(bottom.y, size.height)};
}

std::vector<float> extras_of(const Candidates& found, const Candidate& candidate) {
  if (!found.extras) return {};
  const Shape& strides = found.extras->strides();
  std::vector<float> values(found.extras->shape()[1]);
  const auto* first = static_cast<const float*>(found.extras->address());
  for (size_t i = 0; i < values.size(); ++i)
    values[i] = first[candidate.row * strides[0] + i * strides[1]];
  return values;
}

class Detector final : public Head {
 public:
  explicit Detector(const HeadContext& context)
      : settings_(context.spec.postprocess), layout_(layout_of(context)) {
    labels = layout_.classes ? Labels(context.spec, *layout_.classes) : Labels(context.spec);
    layout_.format = settings_.box_format.value_or(layout_.format);
    if (settings_.box_units) layout_.units = settings_.box_units;
    if (layout_.prototypes) {
      check_keeps_axes(context.spec);
      prototypes_shape_ = with_any(context.outputs[*layout_.prototypes].shape, {2, 3});
    }
    if ((settings_.rotated || settings_.keypoints > 0) && !layout_.has_extras)
      fail(ErrorCode::invalid_config, "only the YOLO heads have keypoints or rotated boxes");
  }

  bool can_batch() const override { return layout_.can_batch; }

  void decode(std::span<const Tensor> outputs, const Mapping& mapping, const Selection& selection,
              Result& result) const override {
    Candidates found = layout_.read(outputs, mapping.output, threshold(selection));
    std::erase_if(found.all, [&](const Candidate& one) {
      const auto& [a, b, c, d] = one.numbers;
      const float angle = settings_.rotated ? extras_of(found, one)[0] : 0;
      return one.id < 0 || !std::isfinite(one.score + a + b + c + d + angle);
    });
    // An empty answer must mean an empty picture.
    if (found.all.empty()) check_no_nan(outputs);
    const Matrix matrix = to_original(found.all, mapping);
    const std::vector<Candidate> kept = best(found, selection);

    std::optional<InstanceMasks> masks;
    if (layout_.prototypes && !kept.empty())
      masks.emplace(floats(outputs, *layout_.prototypes, prototypes_shape_).select(0, 0), mapping);
    result.objects.reserve(kept.size());
    for (const Candidate& candidate : kept) {
      const std::vector<float> extras = extras_of(found, candidate);
      Object object = placed(candidate, extras, matrix, mapping.original);
      if (found.bitmaps)
        object.mask = checked_mask(found.bitmaps->select(0, candidate.row), mapping.original);
      if (masks) object.mask = masks->make(extras, object.box);
      // Ultralytics drops these too.
      if (masks && object.mask->area() == 0) continue;
      result.objects.push_back(std::move(object));
    }
  }

  Reduction reduce(std::span<const Tensor> outputs, const Mapping& mapping,
                   const Selection& selection) const override {
    if (!layout_.sieve) return Head::reduce(outputs, mapping, selection);
    return sift_on_gpu(
        outputs, *layout_.sieve, threshold(selection),
        [this, &mapping, &selection](std::span<const Tensor> sifted, Result& result) {
          decode(sifted, mapping, selection, result);
        });
  }

 private:
  float threshold(const Selection& selection) const {
    return static_cast<float>(selection.score.value_or(settings_.score.value_or(layout_.score)));
  }

  static Mask checked_mask(const Tensor& bitmap, Size size) {
    if (bitmap.shape() != Shape{size.height, size.width})
      fail(ErrorCode::invalid_model, "the network gave masks of shape {}, not the picture's",
           to_string(bitmap.shape()));
    return Mask::of(bitmap);
  }

  /// From the network's numbers.
  Matrix to_original(std::span<const Candidate> candidates, const Mapping& mapping) const {
    // Even a box that hangs far over the edge stays below this as a fraction.
    constexpr float kLargestFraction = 3;
    const auto are_small = [](const Candidate& one) {
      return std::ranges::max(one.numbers) < kLargestFraction;
    };
    const BoxUnits units =
        layout_.units
            ? *layout_.units
            : (std::ranges::all_of(candidates, are_small) ? BoxUnits::fractions : BoxUnits::pixels);
    if (units == BoxUnits::original) return translation(0, 0);
    if (units == BoxUnits::pixels)
      return layout_.one_scale ? with_one_scale(mapping, *layout_.one_scale) : mapping.matrix;
    const Rect frame = layout_.ignores_padding ? mapping.content : whole(mapping.output);
    return product(mapping.matrix, scale_and_shift({1.0 * frame.width, 1.0 * frame.height},
                                                   {1.0 * frame.left, 1.0 * frame.top}));
  }

  std::vector<Candidate> best(Candidates& found, const Selection& selection) const {
    const auto first_set = [](const auto& call, const auto& config) {
      return call ? call : config;
    };
    const Suppression suppression{
        .iou = first_set(selection.iou, first_set(settings_.iou, layout_.iou)),
        .agnostic = settings_.agnostic,
        .max_objects = static_cast<size_t>(
            first_set(selection.max_objects, settings_.max_objects).value_or(layout_.max_objects)),
        .class_spacing = layout_.class_spacing};
    std::erase_if(found.all, [&](const Candidate& one) { return !selection.wants(one.id); });
    if (settings_.rotated) {
      return suppress_rotated(std::move(found.all), suppression,
                              [&](const Candidate& one) { return extras_of(found, one)[0]; });
    }
    for (Candidate& one : found.all) {
      const auto [x, y, width, height] = one.numbers;
      if (layout_.format == BoxFormat::cxcywh)
        one.numbers = {x - width / 2, y - height / 2, x + width / 2, y + height / 2};
    }
    return suppress(std::move(found.all), suppression);
  }

  Object placed(const Candidate& candidate, std::span<const float> extras, const Matrix& matrix,
                Size size) const {
    Object object{.id = candidate.id, .label = labels[candidate.id], .score = candidate.score};
    const auto [a, b, c, d] = candidate.numbers;
    std::array<Point, 4> corners = {Point{a, b}, {c, b}, {c, d}, {a, d}};
    if (settings_.rotated)
      corners = rotated_corners(candidate, extras[0], matrix);
    else
      for (Point& corner : corners) corner = transformed(matrix, corner);
    object.box = clipped_bounds(corners, size);
    if (settings_.rotated) object.polygon.assign(corners.begin(), corners.end());
    for (int i = 0; i < settings_.keypoints; ++i) {
      const auto numbers =
          extras.subspan(static_cast<size_t>(i) * layout_.keypoint_size, layout_.keypoint_size);
      const Box spot =
          clipped_bounds(std::array{transformed(matrix, {numbers[0], numbers[1]})}, size);
      object.keypoints.push_back({spot.x1, spot.y1, numbers.size() > 2 ? numbers[2] : 1});
    }
    return object;
  }

  /// Clockwise. As in Ultralytics, the sides are scaled before they are turned, which keeps the
  /// corners square.
  static std::array<Point, 4> rotated_corners(const Candidate& candidate, float angle,
                                              const Matrix& matrix) {
    const auto [x, y, width, height] = candidate.numbers;
    const Point centre = transformed(matrix, {x, y});
    const auto corner = [&, half = Point{width * matrix[0] / 2, height * matrix[4] / 2}](int right,
                                                                                         int down) {
      return Point{centre.x + right * half.x * std::cos(angle) - down * half.y * std::sin(angle),
                   centre.y + right * half.x * std::sin(angle) + down * half.y * std::cos(angle)};
    };
    return {corner(-1, -1), corner(1, -1), corner(1, 1), corner(-1, 1)};
  }

  ModelSpec::Postprocess settings_;
  BoxLayout layout_;
  Shape prototypes_shape_;
};

}  // namespace

void for_each_above(std::span<const float> values, float threshold,
                    const std::function<void(int64_t)>& take) {
  for (size_t i = 0; (i = find_side(values, i, threshold, true)) < values.size(); ++i)
    take(static_cast<int64_t>(i));
}

std::unique_ptr<Head> make_detector(const HeadContext& context) {
  return std::make_unique<Detector>(context);
}

}  // namespace inferry
