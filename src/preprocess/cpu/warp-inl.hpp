// Affine and perspective warps, at the float32 positions of OpenCV 5. Included once per Highway
// target.

#if defined(INFERRY_WARP_INL) == defined(HWY_TARGET_TOGGLE)
#ifdef INFERRY_WARP_INL
#undef INFERRY_WARP_INL
#else
#define INFERRY_WARP_INL
#endif

#include <cstring>

#include "core/blocks-inl.hpp"
#include "preprocess/cpu/common-inl.hpp"

HWY_BEFORE_NAMESPACE();
namespace inferry::HWY_NAMESPACE {

/// The input pixels along one axis that kLanes outputs read.
template <size_t kTaps>
struct WarpTaps {
  /// `position` counts from the whole input's start, and the window is `size` long from `start`.
  HWY_INLINE WarpTaps(Floats position, int start, int size, int32_t stride, bool replicate) {
    constexpr float kFarOutside = 8;
    const Floats low = hn::Set(df, static_cast<float>(start) - kFarOutside);
    const Floats high = hn::Set(df, static_cast<float>(start + size) + kFarOutside);
    // The comparison also catches NaN, from a point on the horizon.
    position = hn::Min(hn::IfThenElse(hn::Gt(position, low), position, low), high);
    const Floats base = kTaps == 1 ? hn::Round(position) : hn::Floor(position);
    set_weights(hn::Sub(position, base));
    const Ints first = hn::Sub(hn::ConvertInRangeTo(d32, base),
                               hn::Set(d32, start + static_cast<int>((kTaps - 1) / 2)));
    for (size_t i = 0; i < kTaps; ++i) {
      const Ints index = hn::Add(first, hn::Set(d32, static_cast<int>(i)));
      const Ints inside = hn::Clamp(index, hn::Zero(d32), hn::Set(d32, size - 1));
      offsets[i] = hn::Mul(inside, hn::Set(d32, stride));
      is_read[i] =
          hn::Or(hn::VecFromMask(d32, hn::Eq(index, inside)), hn::Set(d32, replicate ? -1 : 0));
    }
  }

  HWY_INLINE void set_weights(Floats fraction) {
    const Floats one = hn::Set(df, 1);
    const Floats rest = hn::Sub(one, fraction);
    if constexpr (kTaps == 1) {
      weights = {one};
    } else if constexpr (kTaps == 2) {
      weights = {rest, fraction};
    } else {
      const Floats outer = hn::Mul(hn::Set(df, -0.75F), hn::Mul(fraction, rest));
      const auto inner = [&](Floats x) {
        return hn::MulAdd(hn::MulSub(hn::Set(df, 1.25F), x, hn::Set(df, 2.25F)), hn::Mul(x, x),
                          one);
      };
      weights = {hn::Mul(outer, rest), inner(fraction), inner(rest), hn::Mul(outer, fraction)};
    }
  }

  std::array<Floats, kTaps> weights;
  std::array<Ints, kTaps> offsets;
  std::array<Ints, kTaps> is_read;
};

/// The four bytes at each offset. One too near the end of memory is read early, and shifted down.
HWY_INLINE Ints gather_words(const WarpInput& input, Ints offsets) {
  const Ints safe = hn::Min(offsets, hn::Set(d32, input.last_word));
  const Ints words = hn::GatherOffset(d32, reinterpret_cast<const int32_t*>(input.pixels), safe);
  return hn::Shr(words, hn::ShiftLeft<3>(hn::Sub(offsets, safe)));
}

/// Samples the input at kLanes positions, as kRgbx. Weights have 14 bits, so the sums are exact and
/// a pixel is the same whichever way it is computed.
class Sampler {
 public:
  HWY_INLINE Sampler(const Warping& warp, const WarpInput& input)
      : input_(input),
        window_(warp.input),
        replicate_(warp.border == Warp::Border::replicate),
        to_rgbx_(shuffle_mask(
            [&](int i) { return i % 4 == 3 ? kZeroByte : i / 4 * 4 + input.layout.rgb[i % 4]; })),
        to_pairs_(shuffle_mask([&](int i) {
          return i >= 12 ? kZeroByte
                         : i / 2 % 2 * 8 + i % 2 * input.layout.samples + input.layout.rgb[i / 4];
        })) {
    const auto bytes = rounded_bytes(warp.fill);
    fill_ = hn::Set(d32, bytes[0] | bytes[1] << 8 | bytes[2] << 16);
  }

  template <size_t kTaps>
  HWY_INLINE Bytes sample(Floats x, Floats y) const {
    constexpr float kReach = kTaps / 2.0F + 1;
    if (!replicate_ && hn::AllFalse(df, within(x, y, -kReach, kReach)))
      return hn::BitCast(d8, fill_);
    if constexpr (kTaps == 2) {
      if (hn::AllTrue(df, within(x, y, 0, -1))) {
        const Floats left = hn::Floor(x);
        const Floats top = hn::Floor(y);
        const auto offset = [](Floats index, int start, int stride) {
          return hn::Mul(hn::Sub(hn::ConvertInRangeTo(d32, index), hn::Set(d32, start)),
                         hn::Set(d32, stride));
        };
        const Ints offsets = hn::Add(offset(left, window_.left, input_.layout.samples),
                                     offset(top, window_.top, input_.row_stride));
        const int32_t last_start = input_.last_word - 4 - input_.row_stride;
        if (hn::AllFalse(d32, hn::Gt(offsets, hn::Set(d32, last_start))))
          return bilinear_inside(offsets, hn::Sub(x, left), hn::Sub(y, top));
      }
    }
    return anywhere<kTaps>(x, y);
  }

 private:
  static constexpr int kWeightBits = 14;

  /// Whether each position lies in the window, once its near and far edges are moved.
  HWY_INLINE hn::Mask<decltype(df)> within(Floats x, Floats y, float near, float far) const {
    const auto along = [&](Floats position, int start, int end) {
      return hn::And(hn::Ge(position, hn::Set(df, static_cast<float>(start) + near)),
                     hn::Lt(position, hn::Set(df, static_cast<float>(end) + far)));
    };
    return hn::And(along(x, window_.left, window_.right()),
                   along(y, window_.top, window_.bottom()));
  }

  static HWY_INLINE Ints weight(Floats across, Floats down) {
    return hn::NearestInt(hn::Mul(across, hn::Mul(down, hn::Set(df, 1 << kWeightBits))));
  }

  static HWY_INLINE Bytes to_pixels(const std::array<Ints, 3>& sums) {
    const auto level = [&](size_t c) {
      return hn::ShiftRight<kWeightBits>(hn::Add(sums[c], hn::Set(d32, 1 << (kWeightBits - 1))));
    };
    return shuffle(pack(pack(level(0), level(1)), pack(level(2), level(2))),
                   shuffle_mask([](int i) { return i % 4 * 4 + i / 4; }));
  }

  /// One load of eight bytes brings both pixels of a row, which is far cheaper than gathering.
  HWY_INLINE Bytes bilinear_inside(Ints offsets, Floats right, Floats below) const {
    std::array<int32_t, kLanes> at;
    hn::StoreU(offsets, d32, at.data());
    const Floats left = hn::Sub(hn::Set(df, 1), right);
    std::array<Ints, 3> sums = {hn::Zero(d32), hn::Zero(d32), hn::Zero(d32)};
    const auto add_row = [&](const uint8_t* row, Floats share) INFERRY_INLINE_LAMBDA {
      const auto two_outputs = [&](ptrdiff_t first) {
        const Bytes loaded = load_half_blocks(
            [&](ptrdiff_t block, ptrdiff_t half) { return row + at[4 * block + first + half]; });
        return hn::BitCast(d32, shuffle(loaded, to_pairs_));
      };
      const Ints first = two_outputs(0);
      const Ints second = two_outputs(2);
      const Bytes red_green = hn::BitCast(d8, hn::InterleaveLower(d32, first, second));
      const std::array pairs = {
          widen_low(red_green), widen_high(red_green),
          widen_low(hn::BitCast(d8, hn::InterleaveUpper(d32, first, second)))};
      const Shorts weights =
          hn::BitCast(d16, hn::Or(weight(left, share), hn::ShiftLeft<16>(weight(right, share))));
      for (size_t c = 0; c < 3; ++c)
        sums[c] = hn::Add(sums[c], hn::WidenMulPairwiseAdd(d32, pairs[c], weights));
    };
    add_row(input_.pixels, hn::Sub(hn::Set(df, 1), below));
    add_row(input_.pixels + input_.row_stride, below);
    return to_pixels(sums);
  }

  template <size_t kTaps>
  HWY_INLINE Bytes anywhere(Floats x, Floats y) const {
    const WarpTaps<kTaps> across(x, window_.left, window_.width, input_.layout.samples, replicate_);
    const WarpTaps<kTaps> down(y, window_.top, window_.height, input_.row_stride, replicate_);
    std::array<Ints, 3> sums = {hn::Zero(d32), hn::Zero(d32), hn::Zero(d32)};
    for (size_t tap = 0; tap < kTaps * kTaps; ++tap) {
      const size_t i = tap % kTaps;
      const size_t j = tap / kTaps;
      const Ints read = hn::BitCast(
          d32,
          shuffle(gather_words(input_, hn::Add(across.offsets[i], down.offsets[j])), to_rgbx_));
      const Ints pixels =
          hn::IfVecThenElse(hn::And(across.is_read[i], down.is_read[j]), read, fill_);
      if constexpr (kTaps == 1) return hn::BitCast(d8, pixels);
      const Shorts weights = hn::BitCast(d16, weight(across.weights[i], down.weights[j]));
      for (int c = 0; c < 3; ++c) {
        sums[c] = hn::Add(
            sums[c], hn::WidenMulPairwiseAdd(
                         d32, hn::BitCast(d16, shuffle(pixels, channel_mask(kRgbx, c))), weights));
      }
    }
    return to_pixels(sums);
  }

  WarpInput input_;
  Rect window_;
  bool replicate_;
  Bytes to_rgbx_;
  Bytes to_pairs_;
  Ints fill_;
};

template <size_t kTaps>
HWY_NOINLINE void warp_with(const Warping& warp, const WarpInput& input, int y,
                            uint8_t* HWY_RESTRICT output) {
  const auto coefficient = [&](size_t i) {
    return hn::Set(df, static_cast<float>(warp.to_input[i]));
  };
  std::array<Floats, 3> slopes;
  std::array<Floats, 3> starts;
  for (size_t i = 0; i < 3; ++i) {
    slopes[i] = coefficient(3 * i);
    starts[i] = hn::MulAdd(hn::Set(df, static_cast<float>(warp.output.top + y)),
                           coefficient(3 * i + 1), coefficient(3 * i + 2));
  }
  const bool is_affine = warp.is_affine();
  const Sampler sampler(warp, input);
  for (int x = 0, left = warp.output.left, width = warp.output.width; x < width; x += kLanes) {
    const Floats columns = hn::ConvertTo(df, hn::Iota(d32, left + x));
    const auto mapped = [&](size_t i) { return hn::MulAdd(columns, slopes[i], starts[i]); };
    const auto position = [&](size_t i) {
      return is_affine ? mapped(i) : hn::Div(mapped(i), mapped(2));
    };
    hn::StoreU(sampler.sample<kTaps>(position(0), position(1)), d8, output + kRgbx.bytes(x));
  }
}

inline void warp(const Warping& warping, const WarpInput& input, int y, uint8_t* output) {
  switch (warping.taps()) {
    case 2: warp_with<2>(warping, input, y, output); break;
    case 4: warp_with<4>(warping, input, y, output); break;
    default: warp_with<1>(warping, input, y, output); break;
  }
}

}  // namespace inferry::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#endif
