#include "preprocess/plan.hpp"

#include <algorithm>
#include <cmath>
#include <ranges>

#include "core/fail.hpp"
#include "core/overloaded.hpp"
#include "image/decoder.hpp"
#include "preprocess/geometry.hpp"

namespace inferry {
namespace {

constexpr int kMaxReduction = 8;
constexpr int kReductionMargin = 2;

/// An operation, with the sizes that it has for this picture.
struct Sized {
  const Operation* operation;
  Size input;
  Placement output;
  Point factor{1, 1};
};

Matrix warp_to_input(const Warp& warp) { return inverse(warp_matrix(warp)).value_or(Matrix{}); }

std::vector<Sized> size_operations(const Chain& chain, Size size, const Limits& limits) {
  std::vector<Sized> all;
  for (const Operation& operation : chain.operations) {
    Sized sized{.operation = &operation, .input = size, .output = {size}};
    std::visit(
        Overloaded{[&](const Resize& step) {
                     const Resized result = resized(step, size, limits);
                     sized.output.size = result.size;
                     sized.factor = result.factor;
                   },
                   [&](const Warp& step) { sized.output.size = step.size; }, [](const ToGrey&) {},
                   [&](const auto& crop_or_pad) { sized.output = placed(crop_or_pad, size); }},
        operation.step);
    size = checked_size(sized.output.size.height, sized.output.size.width, limits,
                        "the result of a step");
    all.push_back(sized);
  }
  return all;
}

/// From positions in the operation's output to those in its input.
Matrix to_input(const Sized& sized) {
  if (const auto* warp = std::get_if<Warp>(&sized.operation->step)) {
    return product(translation(0.5, 0.5), product(warp_to_input(*warp), translation(-0.5, -0.5)));
  }
  return scale_and_shift(
      {1 / sized.factor.x, 1 / sized.factor.y},
      {static_cast<double>(-sized.output.left), static_cast<double>(-sized.output.top)});
}

Size reduced(Size size, int reduction) {
  return {(size.height + reduction - 1) / reduction, (size.width + reduction - 1) / reduction};
}

/// Lets the decoder do part of the first resize, if nothing but a change to grey comes before it.
int reduce_first_resize(std::span<Sized> operations) {
  const auto first = std::ranges::find_if(operations, [](const Sized& sized) {
    return !std::holds_alternative<ToGrey>(sized.operation->step);
  });
  if (first == operations.end() || !std::holds_alternative<Resize>(first->operation->step))
    return 1;
  const Size output = first->output.size;
  const int room =
      std::min(first->input.height / output.height, first->input.width / output.width) /
      kReductionMargin;
  const auto reduction =
      static_cast<int>(std::bit_floor(static_cast<unsigned>(std::clamp(room, 1, kMaxReduction))));
  if (reduction == 1) return 1;
  first->input = reduced(first->input, reduction);
  first->factor = {static_cast<double>(output.width) / first->input.width,
                   static_cast<double>(output.height) / first->input.height};
  return reduction;
}

/// The part of the input that a warp reads for a window of its output.
Rect warp_source(const Matrix& to_input, Rect window, Size input) {
  constexpr double kMargin = 4;
  Point low{HUGE_VAL, HUGE_VAL};
  Point high{-HUGE_VAL, -HUGE_VAL};
  int corners_in_front = 0;
  for (const double y : {window.top, window.bottom()}) {
    for (const double x : {window.left, window.right()}) {
      const Point point = transformed(to_input, {x, y});
      if (!std::isfinite(point.x + point.y)) return whole(input);
      corners_in_front += static_cast<int>(to_input[6] * x + to_input[7] * y + to_input[8] > 0);
      low = {std::min(low.x, point.x), std::min(low.y, point.y)};
      high = {std::max(high.x, point.x), std::max(high.y, point.y)};
    }
  }
  // The corners bound the rest only if the horizon does not cross the window.
  if (corners_in_front % 4 != 0) return whole(input);
  const auto index = [](double position, int size) {
    return static_cast<int>(std::clamp(position, 0.0, size - 1.0));
  };
  const int left = index(low.x - kMargin, input.width);
  const int top = index(low.y - kMargin, input.height);
  return {left, top, index(high.x + kMargin, input.width) + 1 - left,
          index(high.y + kMargin, input.height) + 1 - top};
}

/// Walks the operations from last to first, narrowing the plan's window to what each one reads.
class StageBuilder {
 public:
  explicit StageBuilder(Plan& plan) : plan_(plan), window_(plan.window) {}

  void prepend(const Sized& sized) {
    const RawColor& fill = sized.operation->fill;
    std::visit(Overloaded{[&](const Resize& step) {
                            auto passes = resize_passes(step, sized.input,
                                                        {sized.output.size, sized.factor}, window_);
                            for (Pass& pass : std::views::reverse(passes))
                              prepend_stage(std::move(pass));
                          },
                          [&](const Warp& step) {
                            const Matrix matrix = warp_to_input(step);
                            const Rect output =
                                std::exchange(window_, warp_source(matrix, window_, sized.input));
                            prepend_stage(
                                Warping{matrix, output, window_, step.filter, step.border, fill});
                          },
                          [&](const ToGrey& step) { prepend_stage(step); },
                          [&](const auto& /*crop_or_pad*/) { prepend_placement(sized); }},
               sized.operation->step);
  }

 private:
  void prepend_stage(RowStage stage) {
    plan_.stages.insert(plan_.stages.begin(), std::move(stage));
  }

  void prepend_placement(const Sized& sized) {
    const Rect kept =
        intersection(window_, shifted(whole(sized.input), sized.output.left, sized.output.top));
    if (kept.empty()) {
      fail(ErrorCode::invalid_picture,
           "a crop leaves nothing of the picture, which is {} wide and {} high",
           plan_.mapping.original.width, plan_.mapping.original.height);
    }
    const Rect inside = shifted(kept, -window_.left, -window_.top);
    if (plan_.stages.empty()) {
      Rect& content = plan_.mapping.content;
      const Rect outer = std::exchange(content, shifted(inside, content.left, content.top));
      for (const Rect rect : frame_around(content, outer)) {
        if (!rect.empty()) plan_.fills.push_back({rect, sized.operation->fill});
      }
    } else if (kept != window_) {
      prepend_stage(Border{window_.size(), inside, sized.operation->fill});
    }
    window_ = shifted(kept, -sized.output.left, -sized.output.top);
  }

  Plan& plan_;
  Rect& window_;
};

}  // namespace

Plan::Plan(const Chain& chain, Size upright, bool may_reduce, const Limits& limits) {
  std::vector<Sized> operations = size_operations(chain, upright, limits);
  const Size output = operations.empty() ? upright : operations.back().output.size;
  mapping = {
      .original = upright, .output = output, .content = whole(output), .matrix = translation(0, 0)};
  for (const Sized& sized : operations) mapping.matrix = product(mapping.matrix, to_input(sized));

  if (may_reduce) reduction = reduce_first_resize(operations);
  decoded = reduced(upright, reduction);
  window = whole(output);
  StageBuilder builder(*this);
  for (const Sized& sized : std::views::reverse(operations)) builder.prepend(sized);
}

Size output_size(const Chain& chain, Size upright, const Limits& limits) {
  const std::vector<Sized> operations = size_operations(chain, upright, limits);
  return operations.empty() ? upright : operations.back().output.size;
}

size_t Plan::table_bytes() const {
  size_t entries = 0;
  for (const RowStage& stage : stages) {
    if (const auto* pass = std::get_if<Pass>(&stage))
      entries += pass->first.size() + pass->words.size() + pass->weights.size();
  }
  return entries * sizeof(int32_t);
}

}  // namespace inferry
