#include <png.h>

#include <cstring>
#include <optional>

#include "core/byte_reader.hpp"
#include "image/decoder.hpp"
#include "image/palette.hpp"
#include "image/png_stream.hpp"

namespace inferry {
namespace {

/// A libpng reader whose failures become Errors.
class Reader {
 public:
  explicit Reader(PngStream& stream)
      : png(png_create_read_struct(PNG_LIBPNG_VER_STRING, this, leave,
                                   [](png_structp, const char*) {})),
        info(png_create_info_struct(png)) {
    if (info == nullptr) {
      png_destroy_read_struct(&png, nullptr, nullptr);
      throw std::bad_alloc();
    }
    png_set_read_fn(png, &stream, [](png_structp reader, png_bytep data, size_t size) {
      if (!static_cast<PngStream*>(png_get_io_ptr(reader))->read({data, size})) {
        png_error(reader, "the pixels are cut off");
      }
    });
    png_set_user_limits(png, Limits::kMaxSide, Limits::kMaxSide);
    // PngChunks has checked them.
    png_set_crc_action(png, PNG_CRC_QUIET_USE, PNG_CRC_QUIET_USE);
  }
  Reader(const Reader&) = delete;
  Reader& operator=(const Reader&) = delete;
  ~Reader() { png_destroy_read_struct(&png, &info, nullptr); }

  /// A failure jumps out of `calls`, so it must hold nothing with a destructor.
  template <class Calls>
  void call(const Calls& calls) {
    if (setjmp(png_jmpbuf(png)) != 0) fail_damaged("PNG", message_.data());
    calls();
  }

  png_structp png;
  png_infop info;

 private:
  [[noreturn]] static void leave(png_structp png, const char* message) {
    auto& copy = static_cast<Reader*>(png_get_error_ptr(png))->message_;
    std::strncpy(copy.data(), message, copy.size() - 1);
    png_longjmp(png, 1);
  }

  std::array<char, 200> message_{};
};

class PngDecoder final : public Decoder {
 public:
  PngDecoder(SharedBytes file, const Limits& limits)
      : file_(std::move(file)), chunks_(file_.bytes), stream_(chunks_), reader_(stream_) {
    reader_.call([&] { png_read_info(png(), info()); });
    header_ = {.size = checked_size(png_get_image_height(png(), info()),
                                    png_get_image_width(png(), info()), limits),
               .orientation = chunks_.orientation};
  }

 private:
  png_structp png() const { return reader_.png; }
  png_infop info() const { return reader_.info; }

  std::optional<Palette> palette() const {
    const int bits = png_get_bit_depth(png(), info());
    png_bytep alphas = nullptr;
    int alpha_count = 0;
    png_color_16p transparent = nullptr;
    png_get_tRNS(png(), info(), &alphas, &alpha_count, &transparent);
    if (png_get_color_type(png(), info()) != PNG_COLOR_TYPE_PALETTE) {
      if (bits >= 8) return std::nullopt;
      return Palette::grey_ramp(bits, false, transparent != nullptr ? transparent->gray : -1);
    }
    png_colorp entries = nullptr;
    int count = 0;
    png_get_PLTE(png(), info(), &entries, &count);
    std::vector<Palette::Color> colors;
    colors.reserve(count);
    for (int i = 0; i < count; ++i) {
      colors.push_back({entries[i].red, entries[i].green, entries[i].blue,
                        i < alpha_count ? alphas[i] : uint8_t{255}});
    }
    return Palette(bits, colors);
  }

  void request_eight_bits() {
    png_set_expand(png());
    png_set_strip_16(png());
    if ((png_get_color_type(png(), info()) & PNG_COLOR_MASK_ALPHA) != 0 ||
        png_get_valid(png(), info(), PNG_INFO_tRNS) != 0) {
      png_set_gray_to_rgb(png());
    }
  }

  Rows decode(Rect window, int /*reduction*/) override {
    const auto height = static_cast<size_t>(header_.size.height);
    // Interlacing splits a row over up to four passes, each with a filter byte and padding.
    stream_.add_pixels(chunks_, (png_get_rowbytes(png(), info()) + 8) * height);
    palette_ = palette();
    int passes = 1;
    reader_.call([&] {
      if (!palette_) request_eight_bits();
      passes = png_set_interlace_handling(png());
      png_read_update_info(png(), info());
    });
    row_bytes_ = png_get_rowbytes(png(), info());
    interlaced_ = passes > 1;
    held_ = Buffer(row_bytes_ * (interlaced_ ? height : 1) + kRowSlack);
    if (interlaced_) {
      reader_.call([&] {
        for (size_t i = 0; i < passes * height; ++i)
          png_read_row(png(), held_.data() + i % height * row_bytes_, nullptr);
      });
    }

    if (palette_) {
      return make_rows(window.size(), palette_->layout(), palette_->buffer_bytes(window.width),
                       [this, window, &colors = *palette_](int y, uint8_t* buffer) {
                         return colors.expand(row(window.top + y, held_.data()), window.left,
                                              window.width, buffer);
                       });
    }
    const int channels = png_get_channels(png(), info());
    const PixelLayout layout = std::array{kGrey, kGrey, kRgb, kRgba}.at(channels - 1);
    return make_rows(window.size(), layout, row_bytes_, [=, this](int y, uint8_t* buffer) {
      return row(window.top + y, buffer) + layout.bytes(window.left);
    });
  }

  const uint8_t* row(int y, uint8_t* buffer) {
    if (interlaced_) return held_.data() + y * row_bytes_;
    reader_.call([&] {
      for (; next_row_ <= y; ++next_row_)
        png_read_row(png(), next_row_ == y ? buffer : nullptr, nullptr);
    });
    return buffer;
  }

  SharedBytes file_;
  PngChunks chunks_;
  PngStream stream_;
  Reader reader_;
  std::optional<Palette> palette_;
  Buffer held_;
  size_t row_bytes_ = 0;
  bool interlaced_ = false;
  int next_row_ = 0;
};

}  // namespace

std::unique_ptr<Decoder> open_png(SharedBytes file, const Limits& limits) {
  // The size comes first, so that a huge picture is refused before its checksums are read.
  const ByteReader png{file.bytes, std::endian::big};
  if (png.matches(12, "IHDR") && png.holds(16, 8)) checked_size(png.u32(20), png.u32(16), limits);
  return std::make_unique<PngDecoder>(std::move(file), limits);
}

}  // namespace inferry
