#include <algorithm>
#include <cmath>

#include "core/fail.hpp"
#include "inferry/picture.hpp"
#include "preprocess/chain.hpp"
#include "preprocess/geometry.hpp"

namespace inferry {
namespace {

void require(bool condition, std::string_view rule) {
  if (!condition) throw Error(ErrorCode::invalid_config, std::string(rule));
}

void check_sides(int side) {
  if (side < 1 || side > Limits::kMaxSide) {
    fail(ErrorCode::invalid_config, "a size must be 1 to {}, got {}", Limits::kMaxSide, side);
  }
}

void check_sides(Size size) {
  check_sides(size.height);
  check_sides(size.width);
}

/// Returns how many of the sizes are given.
template <class... Sizes>
int check_given(const std::optional<Sizes>&... sizes) {
  ((sizes ? check_sides(*sizes) : void()), ...);
  return (static_cast<int>(sizes.has_value()) + ...);
}

bool all_finite(const std::vector<double>& values) {
  return std::ranges::all_of(values, [](double value) { return std::isfinite(value); });
}

void check_filter(Filter filter, Library like) {
  require(filter != Filter::area || like != Library::torchvision, "torchvision has no area filter");
  require(filter != Filter::nearest_exact || like == Library::torchvision,
          "nearest_exact needs like: torchvision");
}

void check(const Resize& step) {
  const int rules = check_given(step.size, step.short_side, step.long_side, step.fit, step.cover,
                                step.closest, step.line);
  require(rules == 1 || (rules == 0 && (step.multiple > 1 || step.max)),
          "resize needs exactly one of size, short, long, fit, cover, closest and line");
  check_given(step.max);
  check_sides(step.multiple);
  check_filter(step.filter, step.like);
  require(!step.size || (!step.max && !step.by_factor),
          "a resize to a size takes neither max nor by_factor");
  require((!step.size && !step.line) || step.only == Resize::Direction::both,
          "a resize to a size or line does not take only");
  require(step.round != Rounding::detr || step.short_side, "round: detr needs short");
  require(step.round_multiple != Rounding::detr, "round_multiple cannot be detr");
  require(!step.by_factor || (step.like == Library::opencv && step.multiple == 1 && !step.line &&
                              step.round == Rounding::nearest),
          "by_factor needs like: opencv and round: nearest, and takes neither multiple nor line");
}

void check(const Crop& step) {
  require(check_given(step.size) + static_cast<int>(step.box.has_value()) == 1,
          "crop needs either size or box");
  require(step.round != Rounding::detr, "a crop cannot take round: detr");
  if (!step.box) return;
  check_sides(step.box->size());
  require(std::max(std::abs(int64_t{step.box->left}), std::abs(int64_t{step.box->top})) <=
              Limits::kMaxSide,
          "the box lies outside every picture");
}

void check(const Pad& step) {
  require(check_given(step.size, step.stride) + static_cast<int>(step.square) +
                  static_cast<int>(step.batch) ==
              1,
          "pad needs exactly one of size, stride, square and batch");
  require(!step.batch || step.align == Align::top_left, "a pad to the batch must align top_left");
}

void check(const Letterbox& step) {
  check_sides(step.size);
  check_given(step.stride);
  check_filter(step.filter, step.like);
}

void check(const Warp& step) {
  check_sides(step.size);
  require((step.matrix.size() == 6 || step.matrix.size() == 9) && all_finite(step.matrix),
          "a warp's matrix needs 6 or 9 finite numbers");
  require(inverse(warp_matrix(step)).has_value(), "the warp's matrix has no inverse");
  require(step.filter == Filter::nearest || step.filter == Filter::bilinear ||
              step.filter == Filter::bicubic,
          "a warp's filter is nearest, bilinear or bicubic");
}

void check(const Color& /*step*/) {}

void check(const Normalize& step) {
  require(all_finite(step.mean) && all_finite(step.std) && std::isnormal(step.scale) &&
              std::ranges::count(step.std, 0.0) == 0,
          "normalize needs finite numbers, and neither scale nor std may be 0");
}

}  // namespace

void check_step(const Step& step) {
  std::visit([](const auto& specific) { check(specific); }, step);
}

Matrix warp_matrix(const Warp& warp) {
  Matrix matrix = translation(0, 0);
  std::ranges::copy(warp.matrix, matrix.begin());
  return matrix;
}

}  // namespace inferry
