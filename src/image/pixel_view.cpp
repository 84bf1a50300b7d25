#include "image/pixel_view.hpp"

#include <cstring>
#include <optional>

#include "image/pixel_kernels.hpp"

namespace inferry {
namespace {

std::span<const ptrdiff_t> used_offsets(const PixelView& view) {
  return std::span(view.offsets).first(view.has_alpha ? 4 : 3);
}

ptrdiff_t first_offset(const PixelView& view) { return std::ranges::min(used_offsets(view)); }

/// The layout of the view's rows, if kernels can read them where they are.
std::optional<PixelLayout> layout_in_place(const PixelView& view) {
  const ptrdiff_t first = first_offset(view);
  const ptrdiff_t samples = view.pixel_stride / view.sample_bytes;
  if (samples < 1 || samples > 4 || (view.has_alpha && samples != 4) ||
      std::ranges::max(used_offsets(view)) - first >= view.pixel_stride) {
    return std::nullopt;
  }
  const auto sample = [&](size_t channel) {
    return static_cast<int>((view.offsets[channel] - first) / view.sample_bytes);
  };
  return PixelLayout{.samples = static_cast<int>(samples),
                     .rgb = {sample(0), sample(1), sample(2)},
                     .alpha = view.has_alpha ? sample(3) : -1,
                     .sample_bytes = view.sample_bytes};
}

PixelLayout gathered_layout(const PixelView& view) {
  PixelLayout layout = view.has_alpha ? kRgba : kRgb;
  layout.sample_bytes = view.sample_bytes;
  return layout;
}

template <size_t kSampleBytes, size_t kSamples>
void gather(const PixelView& view, const uint8_t* pixel, uint8_t* __restrict output) {
  const auto offsets = view.offsets;
  const ptrdiff_t stride = view.pixel_stride;
  for (ptrdiff_t x = 0, width = view.size.width; x < width; ++x) {
    for (size_t sample = 0; sample < kSamples; ++sample, output += kSampleBytes) {
      std::memcpy(output, pixel + (x * stride + offsets[sample]), kSampleBytes);
    }
  }
}

void gather_row(const PixelView& view, const uint8_t* row, uint8_t* output) {
  if (view.has_alpha) {
    gather<1, 4>(view, row, output);
  } else if (view.sample_bytes == 4) {
    gather<4, 3>(view, row, output);
  } else if (view.sample_bytes == 2) {
    gather<2, 3>(view, row, output);
  } else if (view.pixel_stride == 1) {
    const auto& at = view.offsets;
    interleave_planes({row + at[0], row + at[1], row + at[2]}, view.size.width, output);
  } else {
    gather<1, 3>(view, row, output);
  }
}

Size stacked_size(const std::vector<PixelView>& strips) {
  Size size{0, strips.front().size.width};
  for (const PixelView& strip : strips) size.height += strip.size.height;
  return size;
}

class ViewRows final : public RowSource {
 public:
  ViewRows(std::vector<PixelView> strips, const std::optional<PixelLayout>& in_place)
      : RowSource(stacked_size(strips), in_place.value_or(gathered_layout(strips.front()))),
        strips_(std::move(strips)),
        in_place_(in_place.has_value()),
        first_offset_(first_offset(strips_.front())) {}

  void read(std::span<Row> rows) override {
    for (Row& row : rows) {
      while (row.y >= strip_top_ + strips_[strip_].size.height)
        strip_top_ += strips_[strip_++].size.height;
      row.data = fetch(strips_[strip_], row.y - strip_top_, row.buffer);
    }
  }

  ptrdiff_t stride_in_memory() const override { return in_place_ ? strips_.front().row_stride : 0; }
  const PixelView* view() const override {
    return in_place_ && strips_.size() == 1 ? strips_.data() : nullptr;
  }

 private:
  const uint8_t* fetch(const PixelView& strip, int y, uint8_t* buffer) const {
    if (!in_place_) {
      gather_row(strip, strip.row(y), buffer);
      return buffer;
    }
    const uint8_t* start = strip.row(y) + first_offset_;
    const auto readable = static_cast<size_t>(strip.end - start);
    const size_t bytes = layout().bytes(size().width);
    if (readable >= bytes + kRowSlack) return start;
    std::memcpy(buffer, start, std::min(bytes, readable));
    return buffer;
  }

  std::vector<PixelView> strips_;
  bool in_place_;
  ptrdiff_t first_offset_;
  size_t strip_ = 0;
  int strip_top_ = 0;
};

}  // namespace

PixelView PixelView::of(const uint8_t* data, const uint8_t* end, Size size, ptrdiff_t row_stride,
                        const PixelLayout& layout) {
  const auto offset = [&](int sample) { return ptrdiff_t{sample} * layout.sample_bytes; };
  return {.data = data,
          .end = end,
          .size = size,
          .row_stride = row_stride,
          .pixel_stride = offset(layout.samples),
          .offsets = {offset(layout.rgb[0]), offset(layout.rgb[1]), offset(layout.rgb[2]),
                      offset(layout.alpha)},
          .has_alpha = layout.alpha >= 0,
          .sample_bytes = layout.sample_bytes};
}

PixelView PixelView::window(Rect rect) const {
  PixelView part = *this;
  part.data = row(rect.top) + rect.left * pixel_stride;
  part.size = rect.size();
  return part;
}

PixelView PixelView::upright(Orientation orientation) const {
  PixelView turned = *this;
  turned.size = orientation.upright(size);
  if (orientation.transposed) std::swap(turned.row_stride, turned.pixel_stride);
  if (orientation.flip_x) {
    turned.data += (turned.size.width - 1) * turned.pixel_stride;
    turned.pixel_stride = -turned.pixel_stride;
  }
  if (orientation.flip_y) {
    turned.data += (turned.size.height - 1) * turned.row_stride;
    turned.row_stride = -turned.row_stride;
  }
  return turned;
}

Rows view_rows(std::vector<PixelView> strips) {
  const auto in_place = layout_in_place(strips.front());
  return std::make_unique<ViewRows>(std::move(strips), in_place);
}

Raster::Raster(Size size, const PixelLayout& layout)
    : rows_(layout.bytes(size.width) + kRowSlack, static_cast<size_t>(size.height)),
      view_(PixelView::of(row(0), row(size.height), size, static_cast<ptrdiff_t>(rows_.stride()),
                          layout)) {}

Raster::Raster(RowSource& source) : Raster(source.size(), source.layout()) {
  const size_t bytes = source.layout().bytes(source.size().width);
  RowReader(source).for_each([&](const Row& read) { std::memcpy(row(read.y), read.data, bytes); });
}

}  // namespace inferry
