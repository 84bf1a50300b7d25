// PaddleDetection's exports, whose config does not say how much postprocessing they hold.

#include <algorithm>

#include "tasks/detect/layout.hpp"

namespace inferry {
namespace {

/// Rows of a class, a score and a box; perhaps a count for each picture; perhaps masks.
BoxLayout::Reader finished_reader(const HeadContext& context, size_t table) {
  std::optional<size_t> counts;
  std::optional<size_t> bitmaps;
  for (size_t i = 0; i < context.outputs.size(); ++i) {
    if (context.outputs[i].rank() == 1) counts = i;
    if (context.outputs[i].rank() == 3) bitmaps = i;
  }
  return [=](std::span<const Tensor> outputs, Size /*input*/, float threshold) {
    Candidates found;
    // Older exports give one number when they find nothing.
    if (table < outputs.size() && outputs[table].size() <= 1) return found;
    const Tensor rows = floats(outputs, table, {kAnySize, 6});
    int64_t count = rows.shape()[0];
    if (bitmaps) found.bitmaps = checked_output(outputs, *bitmaps, {count, kAnySize, kAnySize});
    if (const Tensor own = counts ? floats(outputs, *counts, {kAnySize}) : Tensor(); own.size() > 0)
      count = std::min<int64_t>(count, class_id(*own.data<const float>()));
    const auto* row = rows.data<const float>();
    for (int64_t index = 0; index < count; ++index, row += 6) {
      if (row[1] > threshold)
        found.all.push_back({row[1], class_id(row[0]), index, four_at(row + 2)});
    }
    return found;
  };
}

/// Rows of a box and each class's score, from an export without any postprocessing.
BoxLayout unfinished_layout(const Shape& shape) {
  if (shape.size() != 3 || shape[0] != 1 || shape[2] < 5)
    fail(ErrorCode::invalid_model,
         "one output alone must have the shape [batch, places, 4 + classes]");
  const auto read = [width = shape[2]](std::span<const Tensor> outputs, Size /*input*/,
                                       float threshold) {
    const Tensor table = floats(outputs, 0, {1, kAnySize, width});
    const auto values = table.values<const float>();
    Candidates found;
    for_each_above(values, threshold, [&](int64_t index) {
      const auto [place, column] = std::div(index, width);
      if (column >= 4)
        found.all.push_back(
            {values[index], static_cast<int>(column - 4), place, four_at(&values[place * width])});
    });
    return found;
  };
  return {.read = read, .classes = shape[2] - 4, .score = 0.5};
}

/// The mean of the distribution that `logits` give over whole numbers of cells.
float expected_cells(std::span<const float> logits) {
  const float best = std::ranges::max(logits);
  float total = 0;
  float sum = 0;
  for (size_t cells = 0; cells < logits.size(); ++cells) {
    const float chance = std::exp(logits[cells] - best);
    total += chance;
    sum += chance * static_cast<float>(cells);
  }
  return sum / total;
}

}  // namespace

BoxLayout picodet_layout(const HeadContext& context) {
  const auto& outputs = context.outputs;
  std::vector<double> strides = context.spec.postprocess.strides;
  for (int stride = 8;
       context.spec.postprocess.strides.empty() && 2 * strides.size() < outputs.size(); stride *= 2)
    strides.push_back(stride);
  const size_t levels = strides.size();
  bool fits = outputs.size() == 2 * levels && outputs[0].rank() == 3 && outputs.back().rank() == 3;
  const int64_t classes = fits ? outputs[0].shape[2] : 0;
  const int64_t bins = fits ? outputs.back().shape[2] / 4 : 0;
  for (size_t level = 0; fits && level < levels; ++level) {
    const int64_t places = grid_size(context.input, strides[level]).area();
    fits = outputs[level].shape == Shape{1, places, classes} &&
           outputs[levels + level].shape == Shape{1, places, 4 * bins};
  }
  if (!fits || classes < 1 || bins < 1) {
    fail(ErrorCode::invalid_model,
         "this head takes [batch, places, classes] for each of {} strides, and then [batch, "
         "places, 4 x bins] for each",
         levels);
  }
  const auto read = [=](std::span<const Tensor> given, Size input, float threshold) {
    Candidates found;
    for (size_t level = 0; level < levels; ++level) {
      const Size grid = grid_size(input, strides[level]);
      const Tensor scores = floats(given, level, {1, grid.area(), classes});
      const Tensor sides = floats(given, levels + level, {1, grid.area(), 4 * bins});
      const auto values = scores.values<const float>();
      const auto cell = static_cast<float>(strides[level]);
      for_each_above(values, threshold, [&](int64_t index) {
        const auto [place, id] = std::div(index, classes);
        const auto [row, column] = std::div(place, int64_t{grid.width});
        const auto reach = [&, first = 4 * place](int side) {
          return expected_cells(sides.values<const float>().subspan((first + side) * bins, bins));
        };
        const float x = static_cast<float>(column) + 0.5F;
        const float y = static_cast<float>(row) + 0.5F;
        found.all.push_back({values[index],
                             static_cast<int>(id),
                             place,
                             {(x - reach(0)) * cell, (y - reach(1)) * cell, (x + reach(2)) * cell,
                              (y + reach(3)) * cell}});
      });
    }
    return found;
  };
  return {.read = read, .classes = classes, .score = 0.5, .iou = 0.5, .max_objects = 100};
}

BoxLayout paddle_layout(const HeadContext& context) {
  const auto& outputs = context.outputs;
  const BoxUnits units = context.knows_scale ? BoxUnits::original : BoxUnits::pixels;
  const auto table = std::ranges::find(outputs, 2, &OutputShape::rank);
  if (table == outputs.end()) {
    if (outputs.size() > 2) return picodet_layout(context);
    const bool is_pair = outputs.size() == 2;
    BoxLayout layout = is_pair ? boxes_layout(context) : unfinished_layout(outputs[0].shape);
    layout.units = is_pair ? units : BoxUnits::pixels;
    layout.iou = 0.7;
    return layout;
  }
  if (table->shape[1] != 6 && table->shape[1] > 1)
    fail(ErrorCode::invalid_model, "this head takes an output of shape [objects, 6]");
  return {.read = finished_reader(context, table - outputs.begin()),
          .units = units,
          .score = 0.5,
          .max_objects = INT32_MAX,
          .can_batch = false};
}

}  // namespace inferry
