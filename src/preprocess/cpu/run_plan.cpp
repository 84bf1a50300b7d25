#include "preprocess/cpu/run_plan.hpp"

#include <optional>

#include "core/elements.hpp"
#include "core/overloaded.hpp"
#include "image/pixel_view.hpp"
#include "preprocess/cpu/stages.hpp"

namespace inferry {
namespace {

Rows run_stage(Rows rows, const RowStage& stage) {
  return std::visit(
      Overloaded{[&](const Pass& pass) {
                   return pass.axis == Axis::x ? resample_across(std::move(rows), pass)
                                               : resample_down(std::move(rows), pass, false);
                 },
                 [&](const Border& border) { return add_border(std::move(rows), border); },
                 [&](const Warping& warp) { return warp_rows(std::move(rows), warp); },
                 [&](const ToGrey& grey) { return grey_rows(std::move(rows), grey.like); }},
      stage);
}

/// Turns stored rows upright, which means holding them in `held`. So that they are narrow by then,
/// it first runs any leading stages that can work on the stored picture, and drops them from
/// `stages`.
Rows turn_upright(Rows rows, Orientation orientation, std::span<const RowStage>& stages,
                  std::optional<Raster>& held) {
  if (orientation.flip_x && !orientation.transposed) {
    rows = mirror_rows(std::move(rows));
    orientation.flip_x = false;
  }
  if (orientation == Orientation{}) return rows;
  for (; !stages.empty() && std::holds_alternative<ToGrey>(stages.front());
       stages = stages.subspan(1)) {
    rows = run_stage(std::move(rows), stages.front());
  }
  if (const Pass* pass = stages.empty() ? nullptr : std::get_if<Pass>(stages.data());
      pass != nullptr && pass->axis == Axis::x) {
    rows = orientation.transposed ? resample_down(std::move(rows), *pass, orientation.flip_x)
                                  : resample_across(std::move(rows), *pass);
    stages = stages.subspan(1);
  }
  return view_rows({held.emplace(*rows).view().upright(orientation)});
}

template <class T>
void fill_as(const Fill& fill, const Slot& slot) {
  const OutputTransform& transform = *slot.transform;
  const bool is_planar = transform.format.layout == Layout::nchw;
  const ptrdiff_t step = is_planar ? 1 : transform.channels;
  const ptrdiff_t row_stride = slot.size.width * step;
  const Rect rect = fill.rect;
  T* const corner = reinterpret_cast<T*>(slot.data) + rect.top * row_stride + rect.left * step;
  for (ptrdiff_t c = 0; c < transform.channels; ++c) {
    const float value = transform.value(fill.color, c);
    const T element = convert_element<T>(std::is_integral_v<T> ? std::nearbyint(value) : value);
    T* const first_row = corner + c * (is_planar ? slot.size.area() : 1);
    for (ptrdiff_t x = 0; x < rect.width; ++x) first_row[x * step] = element;
  }
  for (ptrdiff_t plane = 0; plane < (is_planar ? transform.channels : 1); ++plane) {
    T* const first_row = corner + plane * slot.size.area();
    for (ptrdiff_t y = 1; y < rect.height; ++y)
      std::copy_n(first_row, rect.width * step, first_row + y * row_stride);
  }
}

}  // namespace

void run_plan(const Plan& plan, Decoder& decoder, const Slot& slot) {
  const Orientation orientation = decoder.header().orientation;
  std::span stages(plan.stages);
  std::optional<Raster> held;
  Rows rows =
      turn_upright(decoder.rows(orientation.stored(plan.window, plan.decoded), plan.reduction),
                   orientation, stages, held);
  for (const RowStage& stage : stages) rows = run_stage(std::move(rows), stage);

  const Rect content = plan.mapping.content;
  const auto store = kernel().store;
  RowReader(*rows).for_each([&](const Row& row) {
    store(row.data, rows->layout(), content.width, slot, content.left, content.top + row.y);
  });
  for (const Fill& fill : plan.fills) fill_slot(fill, slot);
}

void fill_slot(const Fill& fill, const Slot& slot) {
  if (fill.rect.empty()) return;
  switch (slot.transform->format.dtype) {
    case DType::float32: fill_as<float>(fill, slot); break;
    case DType::float16: fill_as<Float16>(fill, slot); break;
    default: fill_as<uint8_t>(fill, slot); break;
  }
}

}  // namespace inferry
