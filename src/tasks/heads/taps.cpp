#include "tasks/heads/taps.hpp"

#include <algorithm>
#include <cmath>

#include "core/fail.hpp"

namespace inferry {
namespace {

/// One axis of a Mapping.
struct Side {
  int original;
  int input;
  int content_start;
  int content_end;
  double scale;  // original = scale * input + shift
  double shift;
};

struct Tap {
  int index;
  float weight;
};

int tap_count(Filter filter) {
  return filter == Filter::bicubic ? 4 : (filter == Filter::bilinear ? 2 : 1);
}

float cubic(float distance) {
  constexpr float kA = -0.75F;
  return distance <= 1 ? ((kA + 2) * distance - (kA + 3)) * distance * distance + 1
                       : ((kA * distance - 5 * kA) * distance + 8 * kA) * distance - 4 * kA;
}

/// Calls `add` for each sample from `low` to `high` that the filter reads at `position`.
template <class Add>
void sample(Filter filter, double position, int low, int high, const Add& add) {
  const int count = tap_count(filter);
  const double centre = std::clamp(position - 0.5, low - 2.0, high + 2.0);
  // The nudge keeps a position on the edge of two samples from falling by rounding.
  const int first = static_cast<int>(std::floor(centre + 1 - count / 2.0 + 1e-9));
  for (int index = first; index < first + count; ++index) {
    const auto distance = static_cast<float>(std::abs(centre - index));
    const float weight = count == 4 ? cubic(distance) : (count == 2 ? 1 - distance : 1);
    add(Tap{std::clamp(index, low, high), weight});
  }
}

Taps side_taps(const Side& side, int map, Filter filter, int refine) {
  const int64_t fine = int64_t{map} * refine;
  const auto low = static_cast<int>(side.content_start * fine / side.input);
  const auto high = static_cast<int>((side.content_end * fine - 1) / side.input);
  const double per_input = static_cast<double>(fine) / side.input;

  Taps taps{.width = std::min(tap_count(filter) + (refine > 1 ? 1 : 0), map),
            .first = std::vector<int>(side.original),
            .weights = {}};
  taps.weights.resize(taps.first.size() * taps.width);
  for (int pixel = 0; pixel < side.original; ++pixel) {
    int first = -1;
    const auto add = [&](Tap tap) {
      if (first < 0) first = taps.first[pixel] = std::min(tap.index, map - taps.width);
      taps.weights[static_cast<size_t>(pixel) * taps.width + tap.index - first] += tap.weight;
    };
    sample(filter, (pixel + 0.5 - side.shift) / side.scale * per_input, low, high, [&](Tap tap) {
      if (refine == 1) return add(tap);
      sample(Filter::bilinear, (tap.index + 0.5) / refine, 0, map - 1,
             [&](Tap coarse) { add({coarse.index, coarse.weight * tap.weight}); });
    });
  }
  return taps;
}

}  // namespace

MapTaps::MapTaps(const Mapping& mapping, Size map, Filter filter, int refine) {
  if (map.area() == 0) fail(ErrorCode::invalid_model, "the network gave an empty map");
  const auto& [original, input, content, matrix] = mapping;
  x = side_taps({original.width, input.width, content.left, content.right(), matrix[0], matrix[2]},
                map.width, filter, refine);
  y = side_taps(
      {original.height, input.height, content.top, content.bottom(), matrix[4], matrix[5]},
      map.height, filter, refine);
}

void check_keeps_axes(const ModelSpec& spec) {
  if (std::ranges::any_of(spec.preprocess,
                          [](const Step& step) { return std::holds_alternative<Warp>(step); }))
    fail(ErrorCode::unsupported, "a mask or a map cannot be taken back through a warp");
}

}  // namespace inferry
