#include "preprocess/cpu/stages.hpp"

#include <cstring>
#include <limits>
#include <optional>

#include "core/fail.hpp"
#include "image/pixel_kernels.hpp"
#include "image/pixel_view.hpp"

namespace inferry {
namespace {

class Bordered final : public RowSource {
 public:
  Bordered(Rows input, const Border& border)
      : RowSource(border.size, kRgb),
        input_(std::move(input)),
        reader_(*input_),
        content_(border.content),
        blank_(RowSource::buffer_bytes()) {
    const auto color = rounded_bytes(border.fill);
    for (size_t i = 0; i < blank_.size(); ++i) blank_.data()[i] = color[i % 3];
  }

  void read(std::span<Row> rows) override {
    std::array<Row, kRowGroup> inside;
    size_t count = 0;
    for (Row& row : rows) {
      const bool is_inside = row.y >= content_.top && row.y < content_.bottom();
      if (is_inside) inside[count++] = {.y = row.y - content_.top, .buffer = row.buffer};
      row.data = is_inside ? row.buffer : blank_.data();
    }
    if (count == 0) return;
    const auto inputs = reader_.read(std::span(inside).first(count));
    for (size_t i = 0; i < count; ++i) {
      uint8_t* output = inside[i].buffer;
      std::memcpy(output, blank_.data(), kRgb.bytes(content_.left));
      repack(inputs[i].data, input_->layout(), content_.width, false,
             output + kRgb.bytes(content_.left));
      std::memcpy(output + kRgb.bytes(content_.right()), blank_.data(),
                  kRgb.bytes(size().width - content_.right()));
    }
  }

 private:
  Rows input_;
  RowReader reader_;
  Rect content_;
  Buffer blank_;
};

/// The view as a warp can read it, if it can.
std::optional<WarpInput> warp_input(const PixelView* view, const PixelLayout& layout) {
  constexpr ptrdiff_t kMaxOffset = std::numeric_limits<int32_t>::max();
  if (view == nullptr || view->row_stride < 0) return std::nullopt;
  const uint8_t* pixels = view->data + view->offsets[0] - layout.rgb[0];
  const ptrdiff_t last_word = view->end - pixels - 4;
  if (last_word < 0 ||
      view->row_stride > (kMaxOffset - Limits::kMaxSide * ptrdiff_t{4}) / view->size.height) {
    return std::nullopt;
  }
  return WarpInput{pixels, static_cast<int32_t>(view->row_stride),
                   static_cast<int32_t>(std::min(last_word, kMaxOffset)), layout};
}

}  // namespace

Rows add_border(Rows input, const Border& border) {
  return std::make_unique<Bordered>(std::move(input), border);
}

Rows warp_rows(Rows input, const Warping& warp) {
  std::optional<Raster> copy;
  auto source = warp_input(input->view(), input->layout());
  if (!source) source = warp_input(&copy.emplace(*input).view(), input->layout());
  if (!source) fail(ErrorCode::limit_exceeded, "a warp cannot read more than 2 GiB of pixels");
  return make_rows(warp.output.size(), kRgbx, kRgbx.bytes(warp.output.width),
                   [&warp, run = kernel().warp, source = *source, input = std::move(input),
                    copy = std::move(copy)](int y, uint8_t* buffer) {
                     run(warp, source, y, buffer);
                     return buffer;
                   });
}

Rows grey_rows(Rows input, Library like) {
  const auto convert = [like, run = kernel().grey, layout = input->layout(),
                        width = input->size().width](const uint8_t* row, uint8_t* output) {
    run(like, row, layout, width, output);
  };
  return transform_rows(std::move(input), kGrey, convert);
}

Rows mirror_rows(Rows input) {
  const auto mirror = [layout = input->layout(), width = input->size().width](const uint8_t* row,
                                                                              uint8_t* output) {
    repack(row, layout, width, true, output);
  };
  return transform_rows(std::move(input), kRgb, mirror);
}

}  // namespace inferry
