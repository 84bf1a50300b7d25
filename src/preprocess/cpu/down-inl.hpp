// Resampling across rows, which treats every sample alike. Included once per Highway target.

#if defined(INFERRY_DOWN_INL) == defined(HWY_TARGET_TOGGLE)
#ifdef INFERRY_DOWN_INL
#undef INFERRY_DOWN_INL
#else
#define INFERRY_DOWN_INL
#endif

#include <cstring>

#include "core/blocks-inl.hpp"
#include "preprocess/cpu/common-inl.hpp"

HWY_BEFORE_NAMESPACE();
namespace inferry::HWY_NAMESPACE {

template <Arithmetic kArithmetic, int kPairs>
HWY_NOINLINE void down_bytes(const Pass& pass, const int32_t* HWY_RESTRICT words,
                             const uint8_t* const* HWY_RESTRICT inputs, size_t samples,
                             uint8_t* HWY_RESTRICT output) {
  using Sums = PairSums<4, kArithmetic == Arithmetic::split_bytes>;
  const ptrdiff_t pairs = kPairs > 0 ? kPairs : pass.pairs();
  const Ints bias = hn::Set(d32, pass.bias);
  const int shift = pass.shift;
  for (size_t x = 0; x < samples; x += kVectorBytes) {
    Sums sums(bias);
    for (ptrdiff_t pair = 0; pair < pairs; ++pair) {
      const Bytes upper = hn::LoadU(d8, inputs[2 * pair] + x);
      const Bytes lower = hn::LoadU(d8, inputs[2 * pair + 1] + x);
      const std::array halves = {hn::InterleaveLower(d8, upper, lower),
                                 hn::InterleaveUpper(d8, upper, lower)};
      sums.add(words + pair * Sums::kWordsPerPair, [&](size_t i) {
        return i % 2 == 0 ? widen_low(halves[i / 2]) : widen_high(halves[i / 2]);
      });
    }
    const Shorts low = pack(sums.result(0, shift), sums.result(1, shift));
    const Shorts high = pack(sums.result(2, shift), sums.result(3, shift));
    if constexpr (kArithmetic == Arithmetic::to_shorts) {
      store_blocks(hn::BitCast(d8, low),
                   [&](ptrdiff_t block) { return output + 2 * x + 32 * block; });
      store_blocks(hn::BitCast(d8, high),
                   [&](ptrdiff_t block) { return output + 2 * x + 32 * block + 16; });
    } else {
      hn::StoreU(pack(low, high), d8, output + x);
    }
  }
}

/// Stores the bytes of `shorts(x)` for each vector of int16 samples.
template <class ShortsAt>
HWY_INLINE void store_as_bytes(size_t samples, uint8_t* HWY_RESTRICT output,
                               const ShortsAt& shorts) {
  for (size_t x = 0; x < samples; x += kVectorBytes) {
    hn::StoreU(hn::OrderedDemote2To(d8, shorts(x), shorts(x + kVectorBytes / 2)), d8, output + x);
  }
}

HWY_INLINE Shorts load_shorts(const uint8_t* row, size_t x) {
  return hn::BitCast(d16, hn::LoadU(d8, row + 2 * x));
}

template <int kPairs>
HWY_NOINLINE void down_shorts(const Pass& pass, const int32_t* HWY_RESTRICT words,
                              const uint8_t* const* HWY_RESTRICT inputs, size_t samples,
                              uint8_t* HWY_RESTRICT output) {
  const ptrdiff_t pairs = kPairs > 0 ? kPairs : pass.pairs();
  const Ints bias = hn::Set(d32, pass.bias);
  const int shift = pass.shift;
  store_as_bytes(samples, output, [&](size_t x) INFERRY_INLINE_LAMBDA {
    PairSums<2, false> sums(bias);
    for (ptrdiff_t pair = 0; pair < pairs; ++pair) {
      const Shorts upper = load_shorts(inputs[2 * pair], x);
      const Shorts lower = load_shorts(inputs[2 * pair + 1], x);
      sums.add(words + pair, [&](size_t i) {
        return i == 0 ? hn::InterleaveLower(d16, upper, lower)
                      : hn::InterleaveUpper(d16, upper, lower);
      });
    }
    return pack(sums.result(0, shift), sums.result(1, shift));
  });
}

inline void down_shorts_linear(int32_t word, const uint8_t* upper, const uint8_t* lower,
                               size_t samples, uint8_t* output) {
  const Shorts upper_weight = hn::Set(d16, static_cast<int16_t>(word));
  const Shorts lower_weight = hn::Set(d16, static_cast<int16_t>(word >> 16));
  store_as_bytes(samples, output, [&](size_t x) {
    const Shorts sum = hn::Add(hn::MulHigh(load_shorts(upper, x), upper_weight),
                               hn::MulHigh(load_shorts(lower, x), lower_weight));
    return hn::ShiftRight<2>(hn::Add(sum, hn::Set(d16, 2)));
  });
}

template <bool kFromBytes>
void down_floats(const Pass& pass, const float* weights, const uint8_t* const* inputs,
                 size_t samples, uint8_t* output) {
  const hn::Rebind<uint8_t, decltype(df)> d_narrow;
  const int taps = pass.taps;
  const Floats scale = hn::Set(df, pass.scale);
  for (size_t x = 0; x < samples; x += kLanes) {
    Floats sum = hn::Zero(df);
    for (int tap = 0; tap < taps; ++tap) {
      const Floats values =
          kFromBytes ? hn::ConvertTo(df, hn::PromoteTo(d32, hn::LoadU(d_narrow, inputs[tap] + x)))
                     : hn::BitCast(df, hn::LoadU(d8, inputs[tap] + 4 * x));
      sum = hn::Add(sum, hn::Mul(values, hn::Set(df, weights[tap])));
    }
    if constexpr (kFromBytes) {
      hn::StoreU(hn::BitCast(d8, sum), d8, output + 4 * x);
    } else {
      hn::StoreU(hn::DemoteTo(d_narrow, hn::NearestInt(hn::Mul(sum, scale))), d_narrow, output + x);
    }
  }
}

inline void down(const Pass& pass, int index, const uint8_t* const* inputs, size_t samples,
                 uint8_t* output) {
  if (pass.words.empty()) {
    const float* weights = pass.weights.data() + ptrdiff_t{index} * pass.taps;
    (pass.arithmetic == Arithmetic::to_floats
         ? down_floats<true>
         : down_floats<false>)(pass, weights, inputs, samples, output);
    return;
  }
  const int32_t* words = pass.words.data() + index * pass.words_each();
  with_constant_pairs(pass.pairs(), [&]<int kPairs>() {
    switch (pass.arithmetic) {
      case Arithmetic::bytes:
        down_bytes<Arithmetic::bytes, kPairs>(pass, words, inputs, samples, output);
        break;
      case Arithmetic::split_bytes:
        down_bytes<Arithmetic::split_bytes, kPairs>(pass, words, inputs, samples, output);
        break;
      case Arithmetic::to_shorts:
        down_bytes<Arithmetic::to_shorts, 0>(pass, words, inputs, samples, output);
        break;
      case Arithmetic::from_shorts:
        down_shorts<kPairs>(pass, words, inputs, samples, output);
        break;
      default: down_shorts_linear(words[0], inputs[0], inputs[1], samples, output); break;
    }
  });
}

}  // namespace inferry::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#endif
