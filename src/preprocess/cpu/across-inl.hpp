// Resampling along rows. A block holds one output pixel of one row, so a group of rows shares each
// weight, and only the pixels under the filter are loaded. Included once per Highway target.

#if defined(INFERRY_ACROSS_INL) == defined(HWY_TARGET_TOGGLE)
#ifdef INFERRY_ACROSS_INL
#undef INFERRY_ACROSS_INL
#else
#define INFERRY_ACROSS_INL
#endif

#include <cstring>

#include "core/blocks-inl.hpp"
#include "preprocess/cpu/common-inl.hpp"

HWY_BEFORE_NAMESPACE();
namespace inferry::HWY_NAMESPACE {

using OutputRows = std::array<uint8_t*, kRowGroup>;

constexpr size_t kRowVectors = kRowGroup / kBlocks;

template <class T>
using PerRowVector = std::array<T, kRowVectors>;

HWY_INLINE PerRowVector<Bytes> load_rows(const InputRows& rows, ptrdiff_t offset) {
  PerRowVector<Bytes> loaded;
  for (size_t i = 0; i < kRowVectors; ++i) {
    loaded[i] =
        load_blocks([&](ptrdiff_t block) { return rows.data[i * kBlocks + block] + offset; });
  }
  return loaded;
}

/// Fetches the next group of rows from memory while this one is summed.
class Prefetcher {
 public:
  HWY_INLINE Prefetcher(const InputRows& rows, const Pass& pass, ptrdiff_t step,
                        ptrdiff_t outputs_at_once)
      : rows_(rows),
        bytes_(rows.to_next[0] == 0
                   ? 0
                   : (pass.first.back() * step * outputs_at_once) / pass.outputs + 1) {}

  HWY_INLINE void operator()(ptrdiff_t offset) const {
    constexpr ptrdiff_t kCacheLine = 64;
    for (ptrdiff_t line = 0; line < bytes_; line += kCacheLine) {
      for (size_t i = 0; i < kRowGroup; ++i)
        __builtin_prefetch(rows_.data[i] + (rows_.to_next[i] + offset + line), 0, 2);
    }
  }

 private:
  const InputRows& rows_;
  ptrdiff_t bytes_;
};

template <class Value>
HWY_INLINE void store_rows(const OutputRows& rows, ptrdiff_t offset, const Value& value) {
  for (size_t i = 0; i < kRowVectors; ++i) {
    store_blocks(hn::BitCast(d8, value(i)),
                 [&](ptrdiff_t block) { return rows[i * kBlocks + block] + offset; });
  }
}

/// For `shuffle`: in each 32-bit lane, that channel of the pixels `first` and, if `kPaired`,
/// `first + 1`, as int16. Built in registers, since every group of rows needs it again.
template <bool kPaired>
HWY_INLINE Bytes channels_mask(const PixelLayout& layout, int first) {
  const hn::RebindToUnsigned<decltype(d32)> du32;
  const auto lane = [&](int channel) {
    const auto index = static_cast<uint32_t>(first * layout.samples + layout.rgb[channel]);
    return kPaired ? 0x80008000U | index | (index + layout.samples) << 16 : 0x80808000U | index;
  };
  return hn::BitCast(d8, hn::Dup128VecFromValues(du32, lane(0), lane(1), lane(2), 0x80808080U));
}

/// Packs the three channels of each four-sample pixel of a block.
template <int kSampleBytes>
HWY_INLINE Bytes drop_fourth_mask() {
  return shuffle_mask(
      [](int i) { return i >= 12 ? kZeroByte : i + i / (3 * kSampleBytes) * kSampleBytes; });
}

template <Arithmetic kArithmetic, int kPairs>
HWY_NOINLINE void across_integers(const Pass& pass, const PixelLayout& layout,
                                  const InputRows inputs, const OutputRows outputs) {
  using Sums = PairSums<kRowVectors, kArithmetic == Arithmetic::split_bytes>;
  constexpr int kSampleBytes = kArithmetic == Arithmetic::to_shorts ? 2 : 1;
  const ptrdiff_t pairs = kPairs > 0 ? kPairs : pass.pairs();
  const ptrdiff_t step = layout.samples;
  const Bytes first_pair = channels_mask<true>(layout, 0);
  const Bytes second_pair = channels_mask<true>(layout, 2);
  const Bytes drop_fourth = drop_fourth_mask<kSampleBytes>();
  const Ints bias = hn::Set(d32, pass.bias);
  const int shift = pass.shift;
  const int32_t* const first = pass.first.data();
  const int32_t* words = pass.words.data();

  const auto one_pixel = [&](ptrdiff_t x) INFERRY_INLINE_LAMBDA {
    Sums sums(bias);
    ptrdiff_t offset = first[x] * step;
    HWY_UNROLL(2)
    for (ptrdiff_t quad = 0; quad < pairs / 2; ++quad) {
      const auto pixels = load_rows(inputs, offset);
      sums.add(words, [&](size_t i) { return shuffle(pixels[i], first_pair); });
      sums.add(words + Sums::kWordsPerPair,
               [&](size_t i) { return shuffle(pixels[i], second_pair); });
      words += 2 * Sums::kWordsPerPair;
      offset += 4 * step;
    }
    if (pairs % 2 == 1) {
      const auto pixels = load_rows(inputs, offset);
      sums.add(words, [&](size_t i) { return shuffle(pixels[i], first_pair); });
      words += Sums::kWordsPerPair;
    }
    PerRowVector<Ints> results;
    for (size_t i = 0; i < kRowVectors; ++i) results[i] = sums.result(i, shift);
    return results;
  };
  const auto two_pixels = [&](ptrdiff_t x) INFERRY_INLINE_LAMBDA {
    const auto left = one_pixel(x);
    const auto right = one_pixel(x + 1);
    PerRowVector<Shorts> packed;
    for (size_t i = 0; i < kRowVectors; ++i) packed[i] = pack(left[i], right[i]);
    return packed;
  };

  const Prefetcher prefetch(inputs, pass, step, 4 / kSampleBytes);
  for (ptrdiff_t x = 0, count = pass.outputs; x < count; x += 4 / kSampleBytes) {
    prefetch(first[x] * step);
    const auto left = two_pixels(x);
    if constexpr (kSampleBytes == 2) {
      store_rows(outputs, 6 * x, [&](size_t i) { return shuffle(left[i], drop_fourth); });
    } else {
      const auto right = two_pixels(x + 2);
      store_rows(outputs, 3 * x,
                 [&](size_t i) { return shuffle(pack(left[i], right[i]), drop_fourth); });
    }
  }
}

HWY_NOINLINE inline void across_floats(const Pass& pass, const PixelLayout& layout,
                                       const InputRows inputs, const OutputRows outputs) {
  const std::array masks = {channels_mask<false>(layout, 0), channels_mask<false>(layout, 1)};
  const ptrdiff_t step = layout.samples;
  const ptrdiff_t taps = pass.taps;
  const int32_t* const first = pass.first.data();
  const float* weights = pass.weights.data();
  const Prefetcher prefetch(inputs, pass, step, 1);
  for (ptrdiff_t x = 0, count = pass.outputs; x < count; ++x, weights += taps) {
    prefetch(first[x] * step);
    PerRowVector<Floats> sums;
    sums.fill(hn::Zero(df));
    const auto add = [&](const PerRowVector<Bytes>& pixels, Bytes mask,
                         float weight) INFERRY_INLINE_LAMBDA {
      for (size_t i = 0; i < kRowVectors; ++i) {
        const Floats samples = hn::ConvertTo(df, hn::BitCast(d32, shuffle(pixels[i], mask)));
        sums[i] = hn::Add(sums[i], hn::Mul(samples, hn::Set(df, weight)));
      }
    };
    for (ptrdiff_t tap = 0; tap < taps; tap += 2) {
      const auto pixels = load_rows(inputs, (first[x] + tap) * step);
      add(pixels, masks[0], weights[tap]);
      if (tap + 1 < taps) add(pixels, masks[1], weights[tap + 1]);
    }
    store_rows(outputs, 12 * x, [&](size_t i) { return sums[i]; });
  }
}

template <Arithmetic kArithmetic>
void across_any_pairs(const Pass& pass, const PixelLayout& layout, const InputRows& inputs,
                      const OutputRows& outputs) {
  with_constant_pairs(pass.pairs(), [&]<int kPairs>() {
    across_integers<kArithmetic, kPairs>(pass, layout, inputs, outputs);
  });
}

inline void across(const Pass& pass, const PixelLayout& layout, const InputRows& inputs,
                   const OutputRows& outputs) {
  switch (pass.arithmetic) {
    case Arithmetic::bytes:
      across_any_pairs<Arithmetic::bytes>(pass, layout, inputs, outputs);
      break;
    case Arithmetic::split_bytes:
      across_any_pairs<Arithmetic::split_bytes>(pass, layout, inputs, outputs);
      break;
    case Arithmetic::to_shorts:
      across_any_pairs<Arithmetic::to_shorts>(pass, layout, inputs, outputs);
      break;
    default: across_floats(pass, layout, inputs, outputs); break;
  }
}

}  // namespace inferry::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#endif
