// What the parts of the kernel share. Included once per Highway target.

#if defined(INFERRY_COMMON_INL) == defined(HWY_TARGET_TOGGLE)
#ifdef INFERRY_COMMON_INL
#undef INFERRY_COMMON_INL
#else
#define INFERRY_COMMON_INL
#endif

#include <cstring>

#include "core/blocks-inl.hpp"
#include "preprocess/cpu/kernel.hpp"

HWY_BEFORE_NAMESPACE();
namespace inferry::HWY_NAMESPACE {

/// Sums of pairs of samples times pairs of weights, for several vectors that share their weights.
template <size_t kCount, bool kSplit>
class PairSums {
 public:
  static constexpr ptrdiff_t kWordsPerPair = kSplit ? 2 : 1;

  HWY_INLINE explicit PairSums(Ints bias) {
    for (size_t i = 0; i < kCount; ++i) {
      low_[i] = bias;
      high_[i] = hn::Zero(d32);
    }
  }

  /// `pairs(i)` gives vector i's samples, and `words` points to the pair's weights.
  template <class Pairs>
  HWY_INLINE void add(const int32_t* words, const Pairs& pairs) {
    const Shorts high = hn::BitCast(d16, hn::Set(d32, words[0]));
    const Shorts low = hn::BitCast(d16, hn::Set(d32, words[kWordsPerPair - 1]));
    for (size_t i = 0; i < kCount; ++i) {
      const Shorts samples = hn::BitCast(d16, pairs(i));
      low_[i] = hn::Add(low_[i], hn::WidenMulPairwiseAdd(d32, samples, low));
      if constexpr (kSplit)
        high_[i] = hn::Add(high_[i], hn::WidenMulPairwiseAdd(d32, samples, high));
    }
  }

  HWY_INLINE Ints result(size_t i, int shift) const {
    if constexpr (kSplit) {
      return hn::ShiftRight<Pass::kSplitShift>(hn::Add(hn::ShiftLeft<8>(high_[i]), low_[i]));
    } else {
      return hn::ShiftRightSame(low_[i], shift);
    }
  }

 private:
  std::array<Ints, kCount> low_;
  std::array<Ints, kCount> high_;
};

/// Calls `run.operator()<kPairs>()` with a small number of pairs as a constant, or else with 0.
template <class Run>
HWY_INLINE void with_constant_pairs(int pairs, const Run& run) {
  switch (pairs) {
    case 1: run.template operator()<1>(); break;
    case 2: run.template operator()<2>(); break;
    case 3: run.template operator()<3>(); break;
    case 4: run.template operator()<4>(); break;
    case 5: run.template operator()<5>(); break;
    case 6: run.template operator()<6>(); break;
    default: run.template operator()<0>(); break;
  }
}

/// Spreads channel `channel` of a block's first four pixels over its 32-bit lanes.
HWY_INLINE Bytes channel_mask(const PixelLayout& layout, int channel) {
  const auto first = static_cast<uint32_t>(layout.rgb[channel]) | 0x80808000U;
  const auto step = static_cast<uint32_t>(layout.samples);
  const hn::RebindToUnsigned<decltype(d32)> du32;
  return hn::BitCast(
      d8, hn::Dup128VecFromValues(du32, first, first + step, first + 2 * step, first + 3 * step));
}

/// kLanes pixels of `step` bytes, four to a block.
HWY_INLINE Bytes load_pixels(const uint8_t* pixels, ptrdiff_t step) {
  return load_blocks([&](ptrdiff_t block) { return pixels + 4 * block * step; });
}

}  // namespace inferry::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#endif
