// The last stage: channel order, normalising and the tensor's dtype and layout. Included once per
// Highway target.

#if defined(INFERRY_STORE_INL) == defined(HWY_TARGET_TOGGLE)
#ifdef INFERRY_STORE_INL
#undef INFERRY_STORE_INL
#else
#define INFERRY_STORE_INL
#endif

#include <cstring>

#include "core/blocks-inl.hpp"
#include "image/pixel_kernels.hpp"
#include "preprocess/cpu/common-inl.hpp"

HWY_BEFORE_NAMESPACE();
namespace inferry::HWY_NAMESPACE {

template <class T>
using ElementTag =
    hn::Rebind<std::conditional_t<std::is_same_v<T, hwy::float16_t>, uint16_t, T>, decltype(df)>;

/// One output channel of kLanes pixels.
template <class T>
class ChannelConverter {
 public:
  HWY_INLINE ChannelConverter(const PixelLayout& layout, const OutputTransform& transform,
                              size_t channel)
      : mask_(channel_mask(layout, transform.source[channel])),
        scale_(hn::Set(df, static_cast<float>(transform.scale[channel]))),
        bias_(hn::Set(df, static_cast<float>(transform.bias[channel]))) {}

  HWY_INLINE hn::Vec<ElementTag<T>> operator()(Bytes pixels) const {
    const Ints samples = hn::BitCast(d32, shuffle(pixels, mask_));
    const Floats values = hn::MulAdd(hn::ConvertTo(df, samples), scale_, bias_);
    if constexpr (std::is_same_v<T, float>) {
      return values;
    } else if constexpr (std::is_same_v<T, uint8_t>) {
      return hn::DemoteTo(ElementTag<T>(), samples);
    } else {
      return hn::BitCast(ElementTag<T>(), hn::DemoteTo(hn::Rebind<T, decltype(df)>(), values));
    }
  }

 private:
  Bytes mask_;
  Floats scale_;
  Floats bias_;
};

enum class Planes { one, three, interleaved };

template <class T, Planes kPlanes>
HWY_NOINLINE void store_as(const uint8_t* input, const PixelLayout& layout, ptrdiff_t width,
                           const Slot& slot, ptrdiff_t position) {
  using Element = hn::TFromD<ElementTag<T>>;
  constexpr ElementTag<T> d;
  constexpr ptrdiff_t kPerPixel = kPlanes == Planes::interleaved ? 3 : 1;
  const ChannelConverter<T> first(layout, *slot.transform, 0);
  const ChannelConverter<T> second(layout, *slot.transform, 1);
  const ChannelConverter<T> third(layout, *slot.transform, 2);
  const ptrdiff_t step = layout.samples;
  const auto convert = [&](ptrdiff_t x, Element* output, ptrdiff_t plane) INFERRY_INLINE_LAMBDA {
    const Bytes pixels = load_pixels(input + x * step, step);
    if constexpr (kPlanes == Planes::interleaved) {
      hn::StoreInterleaved3(first(pixels), second(pixels), third(pixels), d, output);
    } else {
      hn::StoreU(first(pixels), d, output);
      if constexpr (kPlanes == Planes::three) {
        hn::StoreU(second(pixels), d, output + plane);
        hn::StoreU(third(pixels), d, output + 2 * plane);
      }
    }
  };

  const ptrdiff_t plane = slot.size.area();
  Element* const output = reinterpret_cast<Element*>(slot.data) + position * kPerPixel;
  if (width >= kLanes) {
    for (ptrdiff_t x = 0; x < width - kLanes; x += kLanes)
      convert(x, output + x * kPerPixel, plane);
    convert(width - kLanes, output + (width - kLanes) * kPerPixel, plane);
    return;
  }
  std::array<Element, 3 * kLanes> narrow{};
  convert(0, narrow.data(), kLanes);
  for (ptrdiff_t c = 0; c < (kPlanes == Planes::three ? 3 : 1); ++c) {
    std::copy_n(narrow.data() + c * kLanes, width * kPerPixel, output + c * plane);
  }
}

/// Bytes that stay interleaved need only a shuffle, or not even that.
inline void store_interleaved_bytes(const uint8_t* input, const PixelLayout& layout, int width,
                                    const Slot& slot, ptrdiff_t position) {
  PixelLayout reordered = layout;
  for (size_t c = 0; c < 3; ++c) reordered.rgb[c] = layout.rgb[slot.transform->source[c]];
  uint8_t* output = slot.data + 3 * position;
  if (reordered == kRgb) {
    std::memcpy(output, input, kRgb.bytes(width));
    return;
  }
  // `repack` writes past its row, so it stops short of the end.
  const int body = std::max(width - 2, 0) / 8 * 8;
  inferry::repack(input, reordered, body, false, output);
  store_as<uint8_t, Planes::interleaved>(input + layout.bytes(body), layout, width - body, slot,
                                         position + body);
}

template <class T>
void store_any_planes(const uint8_t* input, const PixelLayout& layout, int width, const Slot& slot,
                      ptrdiff_t position) {
  if (slot.transform->channels == 1) {
    store_as<T, Planes::one>(input, layout, width, slot, position);
  } else if (slot.transform->format.layout == Layout::nchw) {
    store_as<T, Planes::three>(input, layout, width, slot, position);
  } else if constexpr (std::is_same_v<T, uint8_t>) {
    store_interleaved_bytes(input, layout, width, slot, position);
  } else {
    store_as<T, Planes::interleaved>(input, layout, width, slot, position);
  }
}

inline void store(const uint8_t* input, const PixelLayout& layout, int width, const Slot& slot,
                  int left, int y) {
  const ptrdiff_t position = ptrdiff_t{y} * slot.size.width + left;
  switch (slot.transform->format.dtype) {
    case DType::float32: store_any_planes<float>(input, layout, width, slot, position); break;
    case DType::float16:
      store_any_planes<hwy::float16_t>(input, layout, width, slot, position);
      break;
    default: store_any_planes<uint8_t>(input, layout, width, slot, position); break;
  }
}

}  // namespace inferry::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#endif
