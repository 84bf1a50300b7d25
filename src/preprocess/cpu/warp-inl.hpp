// Affine and perspective warps in float32, as OpenCV 5 computes them. Included once per Highway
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

template <size_t kTaps>
HWY_NOINLINE void warp_with(const Warping& warp, const WarpInput input, int y,
                            uint8_t* HWY_RESTRICT output) {
  const auto coefficient = [&](size_t i) { return static_cast<float>(warp.to_input[i]); };
  std::array<Floats, 3> slopes;
  std::array<Floats, 3> starts;
  for (size_t i = 0; i < 3; ++i) {
    slopes[i] = hn::Set(df, coefficient(3 * i));
    starts[i] =
        hn::MulAdd(hn::Set(df, static_cast<float>(warp.output.top + y)),
                   hn::Set(df, coefficient(3 * i + 1)), hn::Set(df, coefficient(3 * i + 2)));
  }
  const auto fill_bytes = rounded_bytes(warp.fill);
  const Ints fill = hn::Set(d32, fill_bytes[0] | fill_bytes[1] << 8 | fill_bytes[2] << 16);
  const Bytes to_rgbx = shuffle_mask(
      [&](int i) { return i % 4 == 3 ? kZeroByte : i / 4 * 4 + input.layout.rgb[i % 4]; });
  const Bytes to_pixels = shuffle_mask([](int i) { return i % 4 * 4 + i / 4; });
  const std::array channels = {channel_mask(kRgbx, 0), channel_mask(kRgbx, 1),
                               channel_mask(kRgbx, 2)};
  const bool replicate = warp.border == Warp::Border::replicate;
  const Rect window = warp.input;

  for (int x = 0; x < warp.output.width; x += kLanes) {
    const Floats columns = hn::ConvertTo(df, hn::Iota(d32, warp.output.left + x));
    const auto mapped = [&](size_t i) { return hn::MulAdd(columns, slopes[i], starts[i]); };
    const WarpTaps<kTaps> along(hn::Div(mapped(0), mapped(2)), window.left, window.width,
                                input.layout.samples, replicate);
    const WarpTaps<kTaps> rows(hn::Div(mapped(1), mapped(2)), window.top, window.height,
                               input.row_stride, replicate);
    std::array<Floats, 3> sums;
    sums.fill(hn::Zero(df));
    Bytes pixels = hn::Zero(d8);
    HWY_UNROLL(4)
    for (size_t tap = 0; tap < kTaps * kTaps; ++tap) {
      const size_t i = tap % kTaps;
      const size_t j = tap / kTaps;
      const Ints read = hn::BitCast(
          d32, shuffle(gather_words(input, hn::Add(along.offsets[i], rows.offsets[j])), to_rgbx));
      pixels = hn::BitCast(
          d8, hn::IfVecThenElse(hn::And(along.is_read[i], rows.is_read[j]), read, fill));
      const Floats weight = hn::Mul(along.weights[i], rows.weights[j]);
      for (size_t c = 0; c < 3; ++c) {
        sums[c] = hn::MulAdd(hn::ConvertTo(df, hn::BitCast(d32, shuffle(pixels, channels[c]))),
                             weight, sums[c]);
      }
    }
    if constexpr (kTaps > 1) {
      const Ints blue = hn::NearestInt(sums[2]);
      pixels =
          shuffle(pack(pack(hn::NearestInt(sums[0]), hn::NearestInt(sums[1])), pack(blue, blue)),
                  to_pixels);
    }
    hn::StoreU(pixels, d8, output + kRgbx.bytes(x));
  }
}

inline void warp(const Warping& warping, const WarpInput& input, int y, uint8_t* output) {
  switch (warping.filter) {
    case Filter::bilinear: warp_with<2>(warping, input, y, output); break;
    case Filter::bicubic: warp_with<4>(warping, input, y, output); break;
    default: warp_with<1>(warping, input, y, output); break;
  }
}

}  // namespace inferry::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#endif
