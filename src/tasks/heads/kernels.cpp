#include "tasks/heads/kernels.hpp"

#include <algorithm>
#include <array>
#include <cmath>

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "tasks/heads/kernels.cpp"
#include <hwy/foreach_target.h>

#include "core/blocks-inl.hpp"

HWY_BEFORE_NAMESPACE();
namespace inferry::HWY_NAMESPACE {

constexpr size_t kStep = kLanes;

void weighted_sum(const float* rows, ptrdiff_t stride, std::span<const float> weights,
                  std::span<float> sum) {
  const auto sum_at = [&](size_t x, auto load) INFERRY_INLINE_LAMBDA {
    Floats total = hn::Zero(df);
    const float* row = rows + x;
    for (size_t i = 0; i < weights.size(); ++i)
      total = hn::MulAdd(hn::Set(df, weights[i]), load(row + i * stride), total);
    return total;
  };
  const auto load = [](const float* values) INFERRY_INLINE_LAMBDA { return hn::LoadU(df, values); };
  const size_t size = sum.size();
  if (size < kStep) {
    const auto load_part = [&](const float* values)
                               INFERRY_INLINE_LAMBDA { return hn::LoadN(df, values, size); };
    hn::StoreN(sum_at(0, load_part), df, sum.data(), size);
    return;
  }
  for (size_t x = 0; x + kStep < size; x += kStep) hn::StoreU(sum_at(x, load), df, &sum[x]);
  hn::StoreU(sum_at(size - kStep, load), df, &sum[size - kStep]);
}

void best_of_columns(const float* rows, ptrdiff_t stride, int count, std::span<float> values,
                     int32_t* indices) {
  // Each strip of results stays in the cache while all the rows pass over it.
  constexpr size_t kStrip = 2048;
  constexpr int kRowsAtOnce = 8;
  std::ranges::fill(values, -HUGE_VALF);
  std::fill_n(indices, values.size(), 0);
  float* best = values.data();
  for (size_t start = 0; start < values.size(); start += kStrip) {
    const size_t end = std::min(start + kStrip, values.size());
    for (int first = 0; first < count; first += kRowsAtOnce) {
      const int last = std::min(first + kRowsAtOnce, count);
      const auto update = [&](auto tag, size_t x) INFERRY_INLINE_LAMBDA {
        const hn::RebindToSigned<decltype(tag)> ids;
        auto top = hn::LoadU(tag, best + x);
        auto top_id = hn::LoadU(ids, indices + x);
        for (int index = first; index < last; ++index) {
          const auto value = hn::LoadU(tag, rows + index * stride + x);
          const auto wins = hn::Gt(value, top);
          top = hn::IfThenElse(wins, value, top);
          top_id = hn::IfThenElse(hn::RebindMask(ids, wins), hn::Set(ids, index), top_id);
        }
        hn::StoreU(top, tag, best + x);
        hn::StoreU(top_id, ids, indices + x);
      };
      size_t x = start;
      for (; x + kStep <= end; x += kStep) update(df, x);
      for (; x < end; ++x) update(hn::CappedTag<float, 1>(), x);
    }
  }
}

int best_of(std::span<const float> values) {
  const size_t size = values.size();
  const Floats lowest = hn::Set(df, -HUGE_VALF);
  const auto larger = [](Floats value, Floats best) INFERRY_INLINE_LAMBDA {
    return hn::IfThenElse(hn::Gt(value, best), value, best);
  };
  Floats best = larger(size < kStep ? hn::LoadNOr(lowest, df, values.data(), size)
                                    : hn::LoadU(df, &values[size - kStep]),
                       lowest);
  // Two chains, so that a comparison need not wait for the one before.
  Floats other = lowest;
  size_t x = 0;
  for (; x + 2 * kStep < size; x += 2 * kStep) {
    best = larger(hn::LoadU(df, &values[x]), best);
    other = larger(hn::LoadU(df, &values[x + kStep]), other);
  }
  if (x + kStep < size) best = larger(hn::LoadU(df, &values[x]), best);
  const Floats peak = hn::MaxOfLanes(df, hn::Max(best, other));
  for (x = 0; x + kStep <= size; x += kStep) {
    const intptr_t lane = hn::FindFirstTrue(df, hn::Eq(hn::LoadU(df, &values[x]), peak));
    if (lane >= 0) return static_cast<int>(x + lane);
  }
  for (; x < size; ++x) {
    if (values[x] == hn::GetLane(peak)) return static_cast<int>(x);
  }
  return 0;
}

size_t find_side(std::span<const float> values, size_t start, float threshold, bool above) {
  size_t x = start;
  for (; x + kStep <= values.size(); x += kStep) {
    const auto is_above = hn::Gt(hn::LoadU(df, &values[x]), hn::Set(df, threshold));
    const intptr_t lane = hn::FindFirstTrue(df, above ? is_above : hn::Not(is_above));
    if (lane >= 0) return x + lane;
  }
  while (x < values.size() && (values[x] > threshold) != above) ++x;
  return x;
}

bool has_nan(std::span<const float> values) {
  auto found = hn::MaskFalse(df);
  size_t x = 0;
  for (; x + kStep <= values.size(); x += kStep)
    found = hn::Or(found, hn::IsNaN(hn::LoadU(df, &values[x])));
  for (; x < values.size(); ++x) {
    if (std::isnan(values[x])) return true;
  }
  return !hn::AllFalse(df, found);
}

void transpose(const float* from, size_t height, size_t width, float* to) {
  const hn::Full128<float> four;
  // Strips of 16 rows fill whole cache lines of the result.
  const size_t rows = height / 16 * 16;
  const size_t columns = width / 4 * 4;
  for (size_t top = 0; top < rows; top += 16) {
    for (size_t x = 0; x < columns; x += 4) {
      for (size_t y = top; y < top + 16; y += 4) {
        const auto row = [&](size_t i) INFERRY_INLINE_LAMBDA {
          return hn::LoadU(four, from + (y + i) * width + x);
        };
        const auto store_pair = [&](auto even, auto odd, size_t column) INFERRY_INLINE_LAMBDA {
          hn::StoreU(hn::InterleaveLower(four, even, odd), four, to + column * height + y);
          hn::StoreU(hn::InterleaveUpper(four, even, odd), four, to + (column + 1) * height + y);
        };
        const auto [a, b, c, d] = std::array{row(0), row(1), row(2), row(3)};
        store_pair(hn::InterleaveLower(four, a, c), hn::InterleaveLower(four, b, d), x);
        store_pair(hn::InterleaveUpper(four, a, c), hn::InterleaveUpper(four, b, d), x + 2);
      }
    }
  }
  for (size_t y = 0; y < height; ++y) {
    for (size_t x = y < rows ? columns : 0; x < width; ++x)
      to[x * height + y] = from[y * width + x];
  }
}

}  // namespace inferry::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace inferry {

HWY_EXPORT(weighted_sum);
HWY_EXPORT(best_of_columns);
HWY_EXPORT(best_of);
HWY_EXPORT(find_side);
HWY_EXPORT(has_nan);
HWY_EXPORT(transpose);

void weighted_sum(const float* rows, ptrdiff_t stride, std::span<const float> weights,
                  std::span<float> sum) {
  HWY_DYNAMIC_DISPATCH(weighted_sum)(rows, stride, weights, sum);
}

void best_of_columns(const float* rows, ptrdiff_t stride, int count, std::span<float> values,
                     int32_t* indices) {
  HWY_DYNAMIC_DISPATCH(best_of_columns)(rows, stride, count, values, indices);
}

int best_of(std::span<const float> values) { return HWY_DYNAMIC_DISPATCH(best_of)(values); }

size_t find_side(std::span<const float> values, size_t start, float threshold, bool above) {
  return HWY_DYNAMIC_DISPATCH(find_side)(values, start, threshold, above);
}

bool has_nan(std::span<const float> values) { return HWY_DYNAMIC_DISPATCH(has_nan)(values); }

void transpose(const float* from, size_t height, size_t width, float* to) {
  HWY_DYNAMIC_DISPATCH(transpose)(from, height, width, to);
}

}  // namespace inferry
#endif
