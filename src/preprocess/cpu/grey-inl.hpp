// Each library's conversion to grey. Included once per Highway target.

#if defined(INFERRY_GREY_INL) == defined(HWY_TARGET_TOGGLE)
#ifdef INFERRY_GREY_INL
#undef INFERRY_GREY_INL
#else
#define INFERRY_GREY_INL
#endif

#include <cstring>

#include "core/blocks-inl.hpp"
#include "preprocess/cpu/common-inl.hpp"

HWY_BEFORE_NAMESPACE();
namespace inferry::HWY_NAMESPACE {

inline void grey(Library like, const uint8_t* input, const PixelLayout& layout, int width,
                 uint8_t* output) {
  // OpenCV's 15-bit weights are doubled to share Pillow's 16-bit shift.
  const auto weights =
      is_pillow(like) ? std::array{19595, 38470, 7471} : std::array{19596, 38470, 7470};
  const std::array masks = {channel_mask(layout, 0), channel_mask(layout, 1),
                            channel_mask(layout, 2)};
  const hn::Rebind<uint8_t, decltype(d32)> d_narrow;
  const ptrdiff_t step = layout.samples;
  for (ptrdiff_t x = 0; x < width; x += kLanes) {
    const Bytes pixels = load_pixels(input + x * step, step);
    const auto channel = [&](size_t c) { return hn::BitCast(d32, shuffle(pixels, masks[c])); };
    Ints level = hn::Set(d32, 1 << 15);
    if (like == Library::torchvision) {
      Floats sum = hn::Mul(hn::ConvertTo(df, channel(0)), hn::Set(df, 0.2989F));
      sum = hn::MulAdd(hn::ConvertTo(df, channel(1)), hn::Set(df, 0.587F), sum);
      level =
          hn::ConvertTo(d32, hn::MulAdd(hn::ConvertTo(df, channel(2)), hn::Set(df, 0.114F), sum));
    } else {
      for (size_t c = 0; c < 3; ++c)
        level = hn::Add(level, hn::Mul(channel(c), hn::Set(d32, weights[c])));
      level = hn::ShiftRight<16>(level);
    }
    hn::StoreU(hn::DemoteTo(d_narrow, level), d_narrow, output + x);
  }
}

}  // namespace inferry::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#endif
