#include "tasks/detect/instance_masks.hpp"

#include <algorithm>
#include <cmath>
#include <numeric>
#include <utility>

#include "tasks/heads/kernels.hpp"
#include "tasks/runs.hpp"

namespace inferry {
namespace {

/// How many times the map must be enlarged for the padding to end on whole samples.
int refinement(const Mapping& mapping, Size map) {
  constexpr int kLargestStride = 32;
  const int stride = mapping.output.width / std::max(map.width, 1);
  if (stride > kLargestStride || Size{map.height * stride, map.width * stride} != mapping.output)
    return 1;
  int unit = stride;
  const Rect content = mapping.content;
  for (const int edge : {content.left, content.top, content.right(), content.bottom()})
    unit = std::gcd(unit, edge);
  return stride / unit;
}

}  // namespace

InstanceMasks::InstanceMasks(Tensor prototypes, const Mapping& mapping)
    : prototypes_(std::move(prototypes)),
      size_{static_cast<int>(prototypes_.shape()[1]), static_cast<int>(prototypes_.shape()[2])},
      original_(mapping.original),
      taps_(mapping, size_, Filter::bilinear, refinement(mapping, size_)),
      first_pixel_(size_.height + 1) {
  const auto& first = taps_.y.first;
  for (int row = 0; row <= size_.height; ++row)
    first_pixel_[row] = static_cast<int>(std::ranges::lower_bound(first, row) - first.begin());
}

Rect InstanceMasks::add_up(std::span<const float> coefficients, Rect window) {
  const int left = taps_.x.first[window.left];
  const int top = taps_.y.first[window.top];
  const Rect read{left, top, taps_.x.first[window.right() - 1] + taps_.x.width - left,
                  taps_.y.first[window.bottom() - 1] + taps_.y.width - top};
  line_.resize(read.width);
  sums_.resize(read.size().area());
  const float* row = prototypes_.data<const float>() + int64_t{top} * size_.width + left;
  for (size_t y = 0; std::cmp_less(y, read.height); ++y, row += size_.width) {
    weighted_sum(row, size_.area(), coefficients, line_);
    for (size_t x = 0; x < line_.size(); ++x) sums_[x * read.height + y] = line_[x];
  }
  return read;
}

Mask InstanceMasks::make(std::span<const float> coefficients, const Box& box) {
  const auto pixel = [](float edge) { return static_cast<int>(std::ceil(edge)); };
  const Rect window{pixel(box.x1), pixel(box.y1), pixel(box.x2) - pixel(box.x1),
                    pixel(box.y2) - pixel(box.y1)};
  RunWriter writer(original_);
  if (window.empty()) return writer.finish();
  const Rect read = add_up(coefficients, window);
  line_.resize(read.height);
  const Taps& down = taps_.y;

  for (int x = window.left; x < window.right(); ++x) {
    weighted_sum(&sums_[static_cast<size_t>(taps_.x.first[x] - read.left) * read.height],
                 read.height, taps_.x.of(x), line_);
    const int64_t column = int64_t{x} * original_.height;
    // Pixels are worked out only where their samples disagree.
    for (int y = window.top; y < window.bottom();) {
      const int start = down.first[y] - read.top;
      bool is_inside = line_[start] > 0;
      const auto change = static_cast<int>(find_side(line_, start, 0, !is_inside));
      if (const int plain_end = first_pixel_[read.top + std::max(change - down.width + 1, 0)];
          plain_end > y) {
        if (is_inside != writer.is_inside()) writer.toggle(column + y);
        y = plain_end;
      }
      for (const int end = std::min(first_pixel_[read.top + change], window.bottom()); y < end;
           ++y) {
        const auto weights = down.of(y);
        is_inside = std::inner_product(weights.begin(), weights.end(),
                                       &line_[down.first[y] - read.top], 0.F) > 0;
        if (is_inside != writer.is_inside()) writer.toggle(column + y);
      }
    }
    if (writer.is_inside()) writer.toggle(column + window.bottom());
  }
  return writer.finish();
}

}  // namespace inferry
