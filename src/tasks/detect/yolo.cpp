// The YOLO family: one table with a box, scores and perhaps more for each place.

#include <algorithm>

#include "tasks/detect/layout.hpp"
#include "tasks/heads/kernels.hpp"

namespace inferry {
namespace {

constexpr float kUltralyticsSpacing = 7680;

/// The table among the outputs, and what its rows hold after the scores.
struct Table {
  Table(const HeadContext& context, std::string_view form) {
    const auto& outputs = context.outputs;
    const auto& settings = context.spec.postprocess;
    const auto find_rank = [&](int rank) {
      return static_cast<size_t>(std::ranges::find(outputs, rank, &OutputShape::rank) -
                                 outputs.begin());
    };
    index = settings.output.empty() ? find_rank(3) : context.main_output({});
    if (index == outputs.size() || outputs[index].rank() != 3 || outputs[index].shape[0] != 1)
      fail(ErrorCode::invalid_model, "this head takes an output of shape {}", form);
    shape = outputs[index].shape;
    layout.has_extras = true;
    if (const size_t maps = find_rank(4); maps < outputs.size() && outputs.size() == 2) {
      layout.prototypes = maps;
      coefficients = outputs[maps].shape[1];
    }
    if (int{coefficients > 0} + int{settings.keypoints > 0} + int{settings.rotated} > 1)
      fail(ErrorCode::unsupported, "a head has only one of masks, keypoints and rotated boxes");
  }

  int64_t extras(const ModelSpec& spec) const {
    return coefficients + int64_t{spec.postprocess.keypoints} * layout.keypoint_size +
           (spec.postprocess.rotated ? 1 : 0);
  }

  /// Divides `width` numbers into classes and extras.
  int64_t classes_in(int64_t width, const ModelSpec& spec) {
    if (!Labels::fit(spec, width - extras(spec)) &&
        Labels::fit(spec, width - extras(spec) + spec.postprocess.keypoints))
      layout.keypoint_size = 2;
    if (width - extras(spec) < 1)
      fail(ErrorCode::invalid_model, "the head's rows have no room for classes");
    layout.format = BoxFormat::cxcywh;
    return layout.classes.emplace(width - extras(spec));
  }

  size_t index = 0;
  Shape shape;
  int64_t coefficients = 0;
  BoxLayout layout;
};

int64_t places_of(Size input, std::span<const double> strides) {
  int64_t places = 0;
  for (const double stride : strides) places += grid_size(input, stride).area();
  return places;
}

/// YOLOX gives a box relative to its cell, and its size as a logarithm.
void place_on_grid(Candidate& candidate, Size input, std::span<const double> strides) {
  int64_t place = candidate.row;
  for (const double stride : strides) {
    const Size grid = grid_size(input, stride);
    if (place >= grid.area()) {
      place -= grid.area();
      continue;
    }
    const auto [x, y, width, height] = candidate.numbers;
    const auto [row, column] = std::div(place, int64_t{grid.width});
    const auto cell = static_cast<float>(stride);
    candidate.numbers = {(x + static_cast<float>(column)) * cell,
                         (y + static_cast<float>(row)) * cell, std::exp(width) * cell,
                         std::exp(height) * cell};
    return;
  }
}

/// Rows of a box, the chance of an object, and that of each class. No strides means no grid.
BoxLayout objectness_layout(const HeadContext& context, Table table, std::vector<double> strides) {
  const int64_t classes = table.classes_in(table.shape[2] - 5, context.spec);
  table.layout.iou = 0.45;
  table.layout.sieve = {
      .output = table.index, .is_planar = false, .scores = 1, .keeps_places = !strides.empty()};
  table.layout.one_scale = strides.empty() ? Align::center : Align::top_left;
  table.layout.read = [classes, index = table.index, shape = with_any(table.shape, {1}),
                       strides = std::move(strides)](auto outputs, Size input, float threshold) {
    const Tensor rows = floats(outputs, index, shape).select(0, 0);
    const int64_t count = rows.shape()[0];
    if (!strides.empty() && count != places_of(input, strides)) {
      fail(ErrorCode::invalid_model, "the network gave {} rows for a grid of {} places", count,
           places_of(input, strides));
    }
    Candidates found{.extras = rows.slice(1, 5 + classes, shape[2])};
    const auto* row = rows.data<const float>();
    for (int64_t place = 0; place < count; ++place, row += shape[2]) {
      if (!(row[4] > threshold)) continue;
      const int id = best_of({row + 5, static_cast<size_t>(classes)});
      Candidate candidate{row[4] * row[5 + id], id, place, four_at(row)};
      if (!(candidate.score > threshold)) continue;
      place_on_grid(candidate, input, strides);
      found.all.push_back(candidate);
    }
    return found;
  };
  return table.layout;
}

}  // namespace

BoxLayout yolo_layout(const HeadContext& context) {
  constexpr std::string_view kForm = "[batch, 4 + classes, places]";
  Table table(context, kForm);
  const int64_t classes = table.classes_in(table.shape[1] - 4, context.spec);
  if (table.shape[1] > table.shape[2] && context.spec.labels.empty())
    fail(ErrorCode::invalid_model, "this head takes an output of shape {}", kForm);
  table.layout.iou = 0.7;
  table.layout.sieve = {.output = table.index, .scores = static_cast<int>(classes)};
  table.layout.class_spacing = kUltralyticsSpacing;
  table.layout.read = [classes, index = table.index, shape = with_any(table.shape, {2})](
                          auto outputs, Size /*input*/, float threshold) {
    const Tensor columns = floats(outputs, index, shape).select(0, 0);
    const int64_t count = columns.shape()[1];
    const auto* data = columns.data<const float>();
    std::vector<float> scores(count);
    std::vector<int32_t> ids(count);
    best_of_columns(data + 4 * count, count, static_cast<int>(classes), scores, ids.data());
    Candidates found{.extras = columns.slice(0, 4 + classes, shape[1]).permute({1, 0})};
    for_each_above(scores, threshold, [&](int64_t place) {
      found.all.push_back({scores[place], ids[place], place, four_at(data + place, count)});
    });
    return found;
  };
  return table.layout;
}

BoxLayout yolov5_layout(const HeadContext& context) {
  Table table(context, "[batch, places, 5 + classes]");
  table.layout.class_spacing = kUltralyticsSpacing;
  return objectness_layout(context, std::move(table), {});
}

BoxLayout yolox_layout(const HeadContext& context) {
  Table table(context, "[batch, places, 5 + classes]");
  std::vector<double> strides = context.spec.postprocess.strides;
  if (strides.empty()) {
    strides = {8, 16, 32, 64};
    if (places_of(context.input, strides) != table.shape[1]) strides.pop_back();
  }
  if (places_of(context.input, strides) != table.shape[1]) {
    fail(ErrorCode::invalid_model,
         "for an input of [{}, {}], the head yolox takes an output of shape [batch, {}, 5 + "
         "classes]",
         context.input.height, context.input.width, places_of(context.input, strides));
  }
  return objectness_layout(context, std::move(table), std::move(strides));
}

BoxLayout rows_layout(const HeadContext& context) {
  constexpr std::string_view kForm =
      "[batch, objects, 6], or wider for masks, keypoints or an angle";
  Table table(context, kForm);
  if (table.shape[2] != 6 + table.extras(context.spec)) table.layout.keypoint_size = 2;
  if (table.shape[2] != 6 + table.extras(context.spec))
    fail(ErrorCode::invalid_model, "this head takes an output of shape {}", kForm);
  if (context.spec.postprocess.rotated) table.layout.format = BoxFormat::cxcywh;
  table.layout.read = [index = table.index, shape = with_any(table.shape, {1})](
                          auto outputs, Size /*input*/, float threshold) {
    const Tensor rows = floats(outputs, index, shape).select(0, 0);
    Candidates found{.extras = rows.slice(1, 6, shape[2])};
    const auto* row = rows.data<const float>();
    for (int64_t place = 0; place < rows.shape()[0]; ++place, row += shape[2]) {
      if (row[4] > threshold) found.all.push_back({row[4], class_id(row[5]), place, four_at(row)});
    }
    return found;
  };
  return table.layout;
}

}  // namespace inferry
