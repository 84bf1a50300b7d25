#include "image/decoder.hpp"

#include "core/byte_reader.hpp"
#include "core/fail.hpp"
#include "core/overloaded.hpp"
#include "image/pixel_kernels.hpp"
#include "image/pixel_view.hpp"

namespace inferry {
namespace {

using namespace std::string_view_literals;

PixelLayout without_alpha(PixelLayout layout) {
  layout.alpha = -1;
  return layout;
}

class OverBackdrop final : public RowSource {
 public:
  OverBackdrop(Rows input, Backdrop& backdrop)
      : RowSource(input->size(), without_alpha(input->layout())),
        input_(std::move(input)),
        backdrop_(backdrop) {}

  size_t buffer_bytes() const override { return input_->buffer_bytes(); }
  ptrdiff_t stride_in_memory() const override { return input_->stride_in_memory(); }

  void read(std::span<Row> rows) override {
    input_->read(rows);
    const int alpha = input_->layout().alpha;
    for (Row& row : rows) {
      if (is_opaque(row.data, alpha, size().width)) continue;
      backdrop_.shows = true;
      blend(row.data, backdrop_.is_black ? Blend::alpha_over_black : Blend::alpha_over_white, alpha,
            size().width, row.buffer);
      row.data = row.buffer;
    }
  }

 private:
  Rows input_;
  Backdrop& backdrop_;
};

/// Whether an ISO media file lists one of `brands`.
bool has_brand(const ByteReader& file, std::initializer_list<std::string_view> brands) {
  constexpr uint32_t kMaxBoxBytes = 1024;
  if (!file.matches(4, "ftyp")) return false;
  const uint32_t end = std::min(ByteReader{file.bytes, std::endian::big}.u32(0), kMaxBoxBytes);
  for (uint32_t offset = 8; offset < end; offset += 4) {
    if (std::ranges::count(brands, file.text(offset, 4)) > 0) return true;
  }
  return false;
}

std::unique_ptr<Decoder> open_encoded(const SharedBytes& bytes, const Limits& limits) {
  const ByteReader file{bytes.bytes};
  if (file.bytes.empty()) fail(ErrorCode::invalid_picture, "the file is empty");
  if (std::cmp_greater(file.bytes.size(), limits.max_file_bytes)) {
    fail(ErrorCode::limit_exceeded, "the file is larger than the limit of {} bytes",
         limits.max_file_bytes);
  }
  if (file.matches(0, "\xFF\xD8\xFF")) return open_jpeg(bytes, limits);
  if (file.matches(0, "\x89PNG")) return open_png(bytes, limits);
  if (file.matches(0, "RIFF") && file.matches(8, "WEBP")) return open_webp(bytes, limits);
  if (file.matches(0, "GIF8")) return open_gif(bytes, limits);
  if (file.matches(0, "BM")) return open_bmp(bytes, limits);
  for (const auto signature : {"II*\0"sv, "MM\0*"sv, "II+\0"sv, "MM\0+"sv}) {
    if (file.matches(0, signature)) return open_tiff(bytes, limits);
  }
  if (has_brand(file, {"avif", "avis"})) return open_avif(bytes, limits);
  if (has_brand(file, {"heic", "heix", "hevc", "hevx", "mif1", "msf1"}))
    return open_heic(bytes, limits);
  fail(ErrorCode::invalid_picture, "not a JPEG, PNG, WebP, TIFF, GIF, BMP, AVIF or HEIC picture");
}

}  // namespace

Picture::Picture(Content content, std::string source)
    : content_(std::move(content)), source_(std::move(source)) {}

Rows Decoder::rows(Rect window, int reduction) {
  Rows decoded = decode(window, reduction);
  if (decoded->layout().alpha < 0) return decoded;
  return std::make_unique<OverBackdrop>(std::move(decoded), *backdrop_);
}

std::unique_ptr<Decoder> open_picture(const Picture& picture, const Limits& limits) {
  return std::visit(
      Overloaded{[&](const Picture::File& file) {
                   return open_encoded(read_file(file.path, limits.max_file_bytes), limits);
                 },
                 [&](const Picture::Encoded& encoded) {
                   return open_encoded({encoded.bytes, encoded.owner}, limits);
                 },
                 [&](const Picture::Pixels& pixels) { return open_pixels(pixels, limits); },
                 [&](const Picture::Planes& planes) { return open_planes(planes, limits); },
                 [](const Error& error) -> std::unique_ptr<Decoder> { throw error; }},
      picture.content());
}

int64_t count_pixels(const Picture& picture, const Limits& limits) {
  return open_picture(picture, limits)->header().size.area();
}

Size checked_size(int64_t height, int64_t width, const Limits& limits, std::string_view what) {
  if (height < 1 || width < 1) {
    fail(ErrorCode::invalid_picture, "{} is {} wide and {} high, so it has no pixels", what, width,
         height);
  }
  if (std::max(height, width) > Limits::kMaxSide) {
    fail(ErrorCode::limit_exceeded, "{} is {} wide and {} high, past the limit of {} pixels a side",
         what, width, height, Limits::kMaxSide);
  }
  if (height * width > limits.max_pixels) {
    fail(ErrorCode::limit_exceeded,
         "{} is {} wide and {} high, past the limit of {} pixels (max_pixels)", what, width, height,
         limits.max_pixels);
  }
  return {static_cast<int>(height), static_cast<int>(width)};
}

void fail_damaged(std::string_view format, std::string_view cause) {
  fail(ErrorCode::invalid_picture, "damaged {}: {}", format, cause);
}

void fail_cut_off(std::string_view format) { fail_damaged(format, "the file is cut off"); }

}  // namespace inferry
