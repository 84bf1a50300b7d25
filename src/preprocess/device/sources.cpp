#include "preprocess/device/sources.hpp"

#include <cstring>

#include "core/gpu.hpp"
#include "image/pixel_kernels.hpp"
#include "image/pixel_view.hpp"

namespace inferry {
namespace {

using kernels::Source;

Source source_of(const PixelView& view) {
  return {.kind = view.has_alpha ? Source::Kind::with_alpha : Source::Kind::opaque,
          .pixels = {view.data, view.row_stride, view.pixel_stride},
          .offsets = view.offsets};
}

PixelView packed_view(const Tensor& memory, Size size, const PixelLayout& layout) {
  const auto* data = static_cast<const uint8_t*>(memory.address());
  return PixelView::of(data, data + memory.size(), size,
                       static_cast<ptrdiff_t>(layout.bytes(size.width)), layout);
}

Source window_of(const PixelView& stored, const Decoder& decoder, const Plan& plan) {
  return source_of(stored.upright(decoder.header().orientation).window(plan.window));
}

Source window_of(const Picture::Planes& planes, Rect window) {
  const auto plane = [&](const Tensor& all, int scale) {
    const Shape& strides = all.strides();
    const int64_t offset = window.top / scale * strides[0] + window.left / scale * strides[1];
    return kernels::Plane{static_cast<const uint8_t*>(all.address()) + offset, strides[0],
                          strides[1]};
  };
  return {.kind = Source::Kind::yuv,
          .pixels = plane(planes.y, 1),
          .u = plane(planes.u, 2),
          .v = plane(planes.v, 2),
          .odd_left = window.left % 2,
          .odd_top = window.top % 2};
}

}  // namespace

DeviceSource source_in_place(const Decoder& decoder, const Plan& plan) {
  const Undecoded pixels = decoder.undecoded();
  if (const auto* planes = std::get_if<Picture::Planes>(&pixels))
    return {window_of(*planes, plan.window)};
  return {window_of(*std::get<const PixelView*>(pixels), decoder, plan)};
}

DeviceSource uploaded_source(Decoder& decoder, const Plan& plan, Gpu& gpu) {
  const Orientation orientation = decoder.header().orientation;
  const Rows rows = decoder.rows(orientation.stored(plan.window, plan.decoded), plan.reduction);
  const Size size = rows->size();
  const PixelLayout layout = rows->layout() == kGrey ? kGrey : kRgb;
  const size_t row_bytes = layout.bytes(size.width);
  const auto bytes = static_cast<int64_t>(row_bytes * size.height);
  const Tensor pinned = gpu.pinned({bytes + int64_t{kRowSlack}}, DType::uint8);
  RowReader(*rows).for_each([&, start = pinned.data<uint8_t>()](const Row& row) {
    if (rows->layout() == layout) {
      std::memcpy(start + row.y * row_bytes, row.data, row_bytes);
    } else {
      repack(row.data, rows->layout(), size.width, false, start + row.y * row_bytes);
    }
  });
  const Tensor memory = gpu.upload(pinned.slice(0, 0, bytes));
  return {source_of(packed_view(memory, size, layout).upright(orientation)), memory};
}

DeviceSource source_to_decode(const Decoder& decoder, const Plan& plan, Gpu& gpu) {
  const Size size = decoder.header().size;
  const Tensor memory = gpu.unused({size.height, size.width, 3}, DType::uint8);
  return {window_of(packed_view(memory, size, kRgb), decoder, plan), memory};
}

}  // namespace inferry
