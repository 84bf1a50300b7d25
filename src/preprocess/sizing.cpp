#include "preprocess/sizing.hpp"

#include <algorithm>
#include <cmath>

#include "image/decoder.hpp"

namespace inferry {
namespace {

double rounded(double value, Rounding rounding) {
  switch (rounding) {
    case Rounding::nearest: return std::nearbyint(value);
    case Rounding::half_up: return std::floor(value + 0.5);
    case Rounding::up: return std::ceil(value);
    default: return std::floor(value);
  }
}

/// The order of each product and quotient here is that of the library which it follows.
struct Sides {
  double height;
  double width;

  double shorter() const { return std::min(height, width); }
  double longer() const { return std::max(height, width); }
  Sides with(double new_shorter, double new_longer) const {
    return height <= width ? Sides{new_shorter, new_longer} : Sides{new_longer, new_shorter};
  }
  Sides times(double factor) const { return {height * factor, width * factor}; }
  Sides round(Rounding rounding) const {
    return {rounded(height, rounding), rounded(width, rounding)};
  }
};

double requested_factor(const Resize& step, Sides input) {
  if (step.short_side) return *step.short_side / input.shorter();
  if (step.long_side) return *step.long_side / input.longer();
  const auto box = step.fit ? step.fit : (step.cover ? step.cover : step.closest);
  if (!box) return 1;
  const double by_height = box->height / input.height;
  const double by_width = box->width / input.width;
  if (step.closest) return std::abs(1 - by_width) < std::abs(1 - by_height) ? by_width : by_height;
  return step.fit ? std::min(by_height, by_width) : std::max(by_height, by_width);
}

Sides scaled(const Resize& step, Sides input, double factor, Rounding rounding) {
  if (factor == 1) return input;
  if (step.short_side && (rounding == Rounding::down || rounding == Rounding::detr)) {
    return input.with(*step.short_side,
                      std::floor(*step.short_side * input.longer() / input.shorter()));
  }
  // DPT rounds once, to the multiple.
  if (step.closest && step.multiple > 1) return input.times(factor);
  if (const auto box = step.fit ? step.fit : step.cover;
      box && is_pillow(step.like) && rounding == Rounding::nearest) {
    // timm divides by the inverse, which decides some halves differently.
    const auto [least, most] = std::minmax({input.height / box->height, input.width / box->width});
    const double ratio = step.fit ? most : least;
    return Sides{input.height / ratio, input.width / ratio}.round(rounding);
  }
  return input.times(factor).round(rounding);
}

Sides capped_like_detr(Sides input, double cap) {
  const double exact = cap * input.shorter() / input.longer();
  const double shorter = std::nearbyint(exact);
  return shorter == input.shorter()
             ? input
             : input.with(shorter, std::floor(exact * input.longer() / input.shorter()));
}

Sides text_line(Size usual, Sides input, std::optional<int> cap) {
  const double height = usual.height;
  const double ratio = input.width / input.height;
  const double room = std::floor(height * std::max(usual.width / height, ratio));
  return {height, cap && room > *cap ? *cap : std::min(std::ceil(height * ratio), room)};
}

/// Updates `factor` if the cap changes it.
Sides keeping_ratio(const Resize& step, Sides input, double& factor) {
  if (step.only == Resize::Direction::shrink) factor = std::min(factor, 1.0);
  if (step.only == Resize::Direction::enlarge) factor = std::max(factor, 1.0);
  const Rounding rounding =
      step.round.value_or(step.short_side ? Rounding::down : Rounding::nearest);
  const Sides sides = scaled(step, input, factor, rounding);
  if (!step.max) return sides;
  const double cap = *step.max;
  if (rounding == Rounding::detr) {
    return input.longer() / input.shorter() * sides.shorter() > cap ? capped_like_detr(input, cap)
                                                                    : sides;
  }
  if (sides.longer() <= cap) return sides;
  if (rounding == Rounding::down)
    return input.with(std::floor(cap * sides.shorter() / sides.longer()), cap);
  factor = cap / input.longer();
  return input.with(rounded(input.shorter() * factor, rounding), cap);
}

}  // namespace

Resized resized(const Resize& step, Size input, const Limits& limits) {
  const Sides original{static_cast<double>(input.height), static_cast<double>(input.width)};
  double factor = requested_factor(step, original);
  Sides sides{};
  if (step.size) {
    sides = {static_cast<double>(step.size->height), static_cast<double>(step.size->width)};
  } else {
    sides = step.line ? text_line(*step.line, original, step.max)
                      : keeping_ratio(step, original, factor);
  }
  const auto finished = [&](double side) {
    return static_cast<int64_t>(std::max(rounded(side / step.multiple, step.round_multiple), 1.0)) *
           step.multiple;
  };
  const Size size =
      checked_size(finished(sides.height), finished(sides.width), limits, "the resized picture");
  if (step.by_factor && sides.shorter() >= 1) return {size, {factor, factor}};
  return {size, {size.width / original.width, size.height / original.height}};
}

Placement placed(const Crop& step, Size input) {
  if (step.box) return {step.box->size(), -step.box->left, -step.box->top};
  const Size size = step.size.value_or(input);
  const auto offset = [&](int side, int wanted) {
    return wanted > side ? (wanted - side) / 2
                         : -static_cast<int>(rounded((side - wanted) / 2.0, step.round));
  };
  return {size, offset(input.width, size.width), offset(input.height, size.height)};
}

Placement placed(const Pad& step, Size input) {
  Size size = step.size.value_or(Size{input.width, input.height});
  if (step.stride)
    size = {round_up(input.height, *step.stride), round_up(input.width, *step.stride)};
  size = {std::max(size.height, input.height), std::max(size.width, input.width)};
  const int align = static_cast<int>(step.align);
  return {size, (size.width - input.width) * (align % 3) / 2,
          (size.height - input.height) * (align / 3) / 2};
}

}  // namespace inferry
