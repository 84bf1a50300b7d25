#include "image/pixel_kernels.hpp"

#include <cstring>

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "image/pixel_kernels.cpp"
#include <hwy/foreach_target.h>

#include "core/blocks-inl.hpp"

HWY_BEFORE_NAMESPACE();
namespace inferry::HWY_NAMESPACE {

void repack(const uint8_t* input, const PixelLayout& layout, int width, bool mirrored,
            uint8_t* rgb) {
  const ptrdiff_t step = layout.samples;
  const Bytes mask = shuffle_mask([&](int i) {
    return i >= 12 ? kZeroByte
                   : (mirrored ? 3 - i / 3 : i / 3) * layout.samples + layout.rgb[i % 3];
  });
  const ptrdiff_t vector_width = mirrored ? width - width % kLanes : width;
  const uint8_t* first = mirrored && vector_width > 0 ? input + (width - 4) * step : input;
  const ptrdiff_t forward = mirrored ? -step : step;
  for (ptrdiff_t x = 0; x < vector_width; x += kLanes) {
    const Bytes pixels =
        load_blocks([&](ptrdiff_t block) { return first + (x + 4 * block) * forward; });
    store_blocks(shuffle(pixels, mask), [&](ptrdiff_t block) { return rgb + 3 * (x + 4 * block); });
  }
  // A mirrored row ends at the input's start, before which nothing may be read.
  for (ptrdiff_t x = vector_width; x < width; ++x) {
    for (int c = 0; c < 3; ++c) rgb[3 * x + c] = input[(width - 1 - x) * step + layout.rgb[c]];
  }
}

void interleave_planes(const std::array<const uint8_t*, 3>& planes, int width, uint8_t* rgb) {
  const auto [red, green, blue] = planes;
  ptrdiff_t x = 0;
  for (; x + kVectorBytes <= width; x += kVectorBytes) {
    hn::StoreInterleaved3(hn::LoadU(d8, red + x), hn::LoadU(d8, green + x), hn::LoadU(d8, blue + x),
                          d8, rgb + 3 * x);
  }
  for (; x < width; ++x) {
    for (int c = 0; c < 3; ++c) rgb[3 * x + c] = planes[c][x];
  }
}

/// Converts whole vectors, and reads 16 bytes of each plane for the last one.
HWY_INLINE void convert_yuv(std::array<const uint8_t*, 3> planes, int chroma_step, ptrdiff_t width,
                            uint8_t* rgbx) {
  constexpr int kShift = 20;
  std::array<uint8_t, 32> chroma_indices{};
  for (int i = 0; i < 32; ++i) {
    chroma_indices[i] = static_cast<uint8_t>(i % 4 == 0 ? i / 8 * chroma_step : kZeroByte);
  }
  const Bytes spread_chroma = hn::LoadU(d8, chroma_indices.data());
  const Bytes to_pixels = shuffle_mask([](int i) { return i % 4 * 4 + i / 4; });
  const auto times = [](Ints value, int32_t factor) {
    return hn::Mul(value, hn::Set(d32, factor));
  };
  for (ptrdiff_t x = 0; x < width; x += kLanes) {
    const auto chroma = [&](const uint8_t* plane) {
      const Bytes spread = shuffle(hn::LoadDup128(d8, plane + x / 2 * chroma_step), spread_chroma);
      return hn::Sub(hn::BitCast(d32, spread), hn::Set(d32, 128));
    };
    const hn::Rebind<uint8_t, decltype(d32)> d_luma;
    const auto luma = hn::SaturatedSub(hn::LoadU(d_luma, planes[0] + x), hn::Set(d_luma, 16));
    const Ints y =
        hn::Add(times(hn::PromoteTo(d32, luma), 1220542), hn::Set(d32, 1 << (kShift - 1)));
    const Ints u = chroma(planes[1]);
    const Ints v = chroma(planes[2]);
    const Ints red = hn::ShiftRight<kShift>(hn::Add(y, times(v, 1673527)));
    const Ints green =
        hn::ShiftRight<kShift>(hn::Add(y, hn::Add(times(v, -852492), times(u, -409993))));
    const Ints blue = hn::ShiftRight<kShift>(hn::Add(y, times(u, 2116026)));
    hn::StoreU(shuffle(pack(pack(red, green), pack(blue, blue)), to_pixels), d8, rgbx + 4 * x);
  }
}

void yuv_to_rgbx(const std::array<const uint8_t*, 3>& planes, int chroma_step, int width,
                 uint8_t* rgbx) {
  const ptrdiff_t body = std::max(width - 32, 0) / kLanes * kLanes;
  convert_yuv(planes, chroma_step, body, rgbx);

  const ptrdiff_t rest = width - body;
  std::array<std::array<uint8_t, 64>, 3> tail{};
  std::memcpy(tail[0].data(), planes[0] + body, rest);
  for (size_t plane = 1; plane < 3; ++plane) {
    std::memcpy(tail[plane].data(), planes[plane] + body / 2 * chroma_step,
                (rest - 1) / 2 * chroma_step + 1);
  }
  convert_yuv({tail[0].data(), tail[1].data(), tail[2].data()}, chroma_step, rest, rgbx + 4 * body);
}

void yuva_to_rgba(const std::array<const uint8_t*, 4>& planes, const LibyuvCoefficients& by,
                  int width, uint8_t* rgba) {
  constexpr ptrdiff_t kStep = kVectorBytes / 2;
  const hn::Rebind<uint8_t, decltype(d16)> d_narrow;
  const hn::RebindToUnsigned<decltype(d16)> du16;
  const auto times = [](Shorts value, int16_t factor) {
    return hn::Mul(value, hn::Set(d16, factor));
  };
  const auto level = [&](Shorts sum) { return hn::DemoteTo(d_narrow, hn::ShiftRight<6>(sum)); };
  for (ptrdiff_t x = 0; x < width; x += kStep) {
    const auto load = [&](size_t plane) {
      return hn::LoadN(d_narrow, planes[plane] + x, width - x);
    };
    const auto widened = hn::BitCast(du16, times(hn::PromoteTo(d16, load(0)), 0x0101));
    const Shorts y = hn::Add(hn::BitCast(d16, hn::MulHigh(widened, hn::Set(du16, by.luma))),
                             hn::Set(d16, by.bias));
    const Shorts u = hn::Sub(hn::PromoteTo(d16, load(1)), hn::Set(d16, 128));
    const Shorts v = hn::Sub(hn::PromoteTo(d16, load(2)), hn::Set(d16, 128));
    hn::StoreInterleaved4(
        level(hn::SaturatedAdd(y, times(v, by.red_v))),
        level(hn::SaturatedSub(y, hn::Add(times(u, by.green_u), times(v, by.green_v)))),
        level(hn::SaturatedAdd(y, times(u, by.blue_u))), load(3), d_narrow, rgba + 4 * x);
  }
}

bool is_opaque(const uint8_t* input, int alpha_sample, int width) {
  Bytes common = hn::Set(d8, 255);
  ptrdiff_t x = 0;
  for (; x + kLanes <= width; x += kLanes) common = hn::And(common, hn::LoadU(d8, input + 4 * x));
  for (; x < width; ++x) common = hn::And(common, hn::Set(d8, input[4 * x + alpha_sample]));
  const Bytes alphas =
      shuffle(common, shuffle_mask([&](int i) { return i / 4 * 4 + alpha_sample; }));
  return hn::AllTrue(d8, hn::Eq(alphas, hn::Set(d8, 255)));
}

void blend(const uint8_t* input, Blend kind, int factor_sample, int width, uint8_t* output) {
  const auto inversion = [](bool inverted) { return hn::Set(d8, inverted ? 255 : 0); };
  const Bytes invert_samples = inversion(kind != Blend::inverted_cmyk);
  const Bytes invert_factor = inversion(kind == Blend::cmyk);
  const Bytes invert_result = inversion(kind == Blend::alpha_over_white);
  const Bytes spread_factor = shuffle_mask([&](int i) { return i / 4 * 4 + factor_sample; });
  const auto product_over_255 = [](Shorts sample, Shorts factor) {
    const hn::RebindToUnsigned<decltype(d16)> du16;
    const auto biased = hn::BitCast(du16, hn::Add(hn::Mul(sample, factor), hn::Set(d16, 128)));
    return hn::BitCast(d16, hn::MulHigh(biased, hn::Set(du16, 257)));
  };
  for (ptrdiff_t x = 0; x < width; x += kLanes) {
    const Bytes pixels = hn::LoadU(d8, input + 4 * x);
    const Bytes samples = hn::Xor(pixels, invert_samples);
    const Bytes factors = hn::Xor(shuffle(pixels, spread_factor), invert_factor);
    const Bytes scaled = pack(product_over_255(widen_low(samples), widen_low(factors)),
                              product_over_255(widen_high(samples), widen_high(factors)));
    hn::StoreU(hn::Xor(scaled, invert_result), d8, output + 4 * x);
  }
}

}  // namespace inferry::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace inferry {

HWY_EXPORT(repack);
HWY_EXPORT(interleave_planes);
HWY_EXPORT(yuv_to_rgbx);
HWY_EXPORT(yuva_to_rgba);
HWY_EXPORT(is_opaque);
HWY_EXPORT(blend);

void repack(const uint8_t* input, const PixelLayout& layout, int width, bool mirrored,
            uint8_t* rgb) {
  HWY_DYNAMIC_DISPATCH(repack)(input, layout, width, mirrored, rgb);
}

void interleave_planes(const std::array<const uint8_t*, 3>& planes, int width, uint8_t* rgb) {
  HWY_DYNAMIC_DISPATCH(interleave_planes)(planes, width, rgb);
}

void yuv_to_rgbx(const std::array<const uint8_t*, 3>& planes, int chroma_step, int width,
                 uint8_t* rgbx) {
  HWY_DYNAMIC_DISPATCH(yuv_to_rgbx)(planes, chroma_step, width, rgbx);
}

void yuva_to_rgba(const std::array<const uint8_t*, 4>& planes, const LibyuvCoefficients& by,
                  int width, uint8_t* rgba) {
  HWY_DYNAMIC_DISPATCH(yuva_to_rgba)(planes, by, width, rgba);
}

bool is_opaque(const uint8_t* input, int alpha_sample, int width) {
  return HWY_DYNAMIC_DISPATCH(is_opaque)(input, alpha_sample, width);
}

void blend(const uint8_t* input, Blend kind, int factor_sample, int width, uint8_t* output) {
  HWY_DYNAMIC_DISPATCH(blend)(input, kind, factor_sample, width, output);
}

}  // namespace inferry
#endif
