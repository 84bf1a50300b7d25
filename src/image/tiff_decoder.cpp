#include <cstring>
#include <optional>
#include <vector>

#include "core/fail.hpp"
#include "image/decoder.hpp"
#include "image/palette.hpp"
#include "image/pixel_kernels.hpp"
#include "image/pixel_view.hpp"
#include "image/tiff_samples.hpp"

namespace inferry {
namespace {

constexpr int kMaxSamples = 8;
constexpr int64_t kMaxBytesPerPixel = 16;
constexpr int64_t kLeastAllocationLimit = int64_t{64} << 20;

enum class Alpha { none, straight, premultiplied };

class TiffDecoder final : public Decoder {
 public:
  TiffDecoder(SharedBytes file, const Limits& limits)
      : limits_(limits),
        file_(std::move(file),
              std::max(kLeastAllocationLimit,
                       std::min(limits.max_pixels, int64_t{1} << 40) * kMaxBytesPerPixel)),
        photometric_(file_.tag<uint16_t>(TIFFTAG_PHOTOMETRIC)),
        bits_(file_.tag<uint16_t>(TIFFTAG_BITSPERSAMPLE)),
        samples_(file_.tag<uint16_t>(TIFFTAG_SAMPLESPERPIXEL)) {
    header_ = {.size = checked_size(file_.tag<uint32_t>(TIFFTAG_IMAGELENGTH),
                                    file_.tag<uint32_t>(TIFFTAG_IMAGEWIDTH), limits),
               .orientation = Orientation::from_exif(file_.tag<uint16_t>(TIFFTAG_ORIENTATION))};
    if (photometric_ == PHOTOMETRIC_YCBCR &&
        file_.tag<uint16_t>(TIFFTAG_COMPRESSION) == COMPRESSION_JPEG &&
        file_.tag<uint16_t>(TIFFTAG_PLANARCONFIG) == PLANARCONFIG_CONTIG) {
      TIFFSetField(file_.handle(), TIFFTAG_JPEGCOLORMODE, JPEGCOLORMODE_RGB);
      photometric_ = PHOTOMETRIC_RGB;
    }
    check_supported();
  }

 private:
  int color_samples() const {
    switch (photometric_) {
      case PHOTOMETRIC_MINISWHITE:
      case PHOTOMETRIC_MINISBLACK:
      case PHOTOMETRIC_PALETTE: return 1;
      case PHOTOMETRIC_RGB:
      case PHOTOMETRIC_YCBCR: return 3;
      case PHOTOMETRIC_SEPARATED: return 4;
      case PHOTOMETRIC_CIELAB:
      case PHOTOMETRIC_ICCLAB:
      case PHOTOMETRIC_ITULAB: fail(ErrorCode::unsupported, "Lab TIFF is not supported");
      default:
        fail(ErrorCode::unsupported, "TIFF with photometric interpretation {} is not supported",
             photometric_);
    }
  }

  void check_supported() const {
    const auto format = file_.tag<uint16_t>(TIFFTAG_SAMPLEFORMAT);
    if (format != SAMPLEFORMAT_UINT && format != SAMPLEFORMAT_VOID) {
      fail(ErrorCode::unsupported, "{} TIFF is not supported",
           format == SAMPLEFORMAT_IEEEFP ? "float" : "signed or complex");
    }
    const bool is_palette = photometric_ == PHOTOMETRIC_PALETTE;
    const bool is_packed = bits_ == 1 || bits_ == 2 || bits_ == 4;
    if (!is_packed && bits_ != 8 && (bits_ != 16 || is_palette))
      fail(ErrorCode::unsupported, "{}-bit TIFF is not supported", bits_);
    if (samples_ < color_samples() || samples_ > (is_packed || is_palette ? 1 : kMaxSamples)) {
      fail(ErrorCode::unsupported,
           "this kind of {}-bit TIFF with {} samples a pixel is not supported", bits_, samples_);
    }
  }

  Alpha alpha() const {
    if (samples_ == color_samples()) return Alpha::none;
    uint16_t count = 0;
    const uint16_t* kinds = nullptr;
    TIFFGetFieldDefaulted(file_.handle(), TIFFTAG_EXTRASAMPLES, &count, &kinds);
    if (count == 0 || kinds[0] == EXTRASAMPLE_UNASSALPHA || file_.has_undeclared_samples())
      return Alpha::straight;
    return kinds[0] == EXTRASAMPLE_ASSOCALPHA ? Alpha::premultiplied : Alpha::none;
  }

  Palette palette() const {
    if (photometric_ != PHOTOMETRIC_PALETTE)
      return Palette::grey_ramp(std::min(bits_, 8), photometric_ == PHOTOMETRIC_MINISWHITE);
    const uint16_t* red = nullptr;
    const uint16_t* green = nullptr;
    const uint16_t* blue = nullptr;
    file_.check(TIFFGetField(file_.handle(), TIFFTAG_COLORMAP, &red, &green, &blue) == 1);
    std::vector<Palette::Color> colors(size_t{1} << bits_);
    const auto high = [](uint16_t value) { return static_cast<uint8_t>(value >> 8); };
    for (size_t i = 0; i < colors.size(); ++i)
      colors[i] = {high(red[i]), high(green[i]), high(blue[i]), 255};
    return {bits_, colors};
  }

  /// Any pixels with extra samples, as RGBA.
  void convert_with_extras(const uint8_t* input, int width, Alpha kind, uint8_t* output) const {
    const int colors = color_samples();
    const int inversion = photometric_ == PHOTOMETRIC_MINISWHITE ? 255 : 0;
    for (ptrdiff_t x = 0; x < width; ++x) {
      for (int c = 0; c < std::max(colors, 3); ++c) {
        output[4 * x + c] =
            static_cast<uint8_t>(input[x * samples_ + (colors == 1 ? 0 : c)] ^ inversion);
      }
    }
    if (colors == 4) blend(output, Blend::cmyk, 3, width, output);
    for (ptrdiff_t x = 0; x < width; ++x) {
      const uint8_t opacity = input[x * samples_ + colors];
      output[4 * x + 3] = kind == Alpha::straight ? opacity : 255;
      if (kind != Alpha::premultiplied) continue;
      for (int c = 0; c < 3; ++c)
        output[4 * x + c] = static_cast<uint8_t>(std::min(output[4 * x + c] + 255 - opacity, 255));
    }
  }

  /// libtiff's own conversion, for YCbCr outside JPEG.
  Rows converted_rows(Rect window) {
    const Size size = header_.size;
    converted_ = Buffer(static_cast<size_t>(size.area()) * 4);
    // Asking for the file's own orientation leaves the rows as stored.
    file_.check(TIFFReadRGBAImageOriented(file_.handle(), size.width, size.height,
                                          reinterpret_cast<uint32_t*>(converted_.data()),
                                          file_.tag<uint16_t>(TIFFTAG_ORIENTATION), 1) == 1);
    const auto view = PixelView::of(converted_.data(), converted_.data() + converted_.size(), size,
                                    ptrdiff_t{size.width} * 4, kRgbx);
    return view_rows({view.window(window)});
  }

  Rows decode(Rect window, int /*reduction*/) override {
    if (photometric_ == PHOTOMETRIC_YCBCR) return converted_rows(window);
    TiffSamples* rows = &samples_by_row_.emplace(file_, header_.size, limits_);
    if (samples_ == 1) {
      const Palette* colors = &palette_.emplace(palette());
      return make_rows(window.size(), colors->layout(), colors->buffer_bytes(window.width),
                       [=](int y, uint8_t* buffer) {
                         return colors->expand(rows->row(window.top + y), window.left, window.width,
                                               buffer);
                       });
    }
    const Alpha kind = alpha();
    const bool is_cmyk = photometric_ == PHOTOMETRIC_SEPARATED;
    const bool is_plain = samples_ <= 4 && color_samples() >= 3 && kind != Alpha::premultiplied;
    const PixelLayout layout{.samples = is_plain ? samples_ : 4,
                             .alpha = kind == Alpha::straight ? 3 : -1};
    return make_rows(
        window.size(), layout, layout.bytes(window.width), [=, this](int y, uint8_t* buffer) {
          const uint8_t* input = rows->row(window.top + y) + ptrdiff_t{window.left} * samples_;
          if (is_plain) {
            std::memcpy(buffer, input, layout.bytes(window.width));
            if (is_cmyk) blend(buffer, Blend::cmyk, 3, window.width, buffer);
          } else {
            convert_with_extras(input, window.width, kind, buffer);
          }
          return buffer;
        });
  }

  Limits limits_;
  TiffFile file_;
  int photometric_;
  int bits_;
  int samples_;
  std::optional<TiffSamples> samples_by_row_;
  std::optional<Palette> palette_;
  Buffer converted_;
};

}  // namespace

std::unique_ptr<Decoder> open_tiff(SharedBytes file, const Limits& limits) {
  return std::make_unique<TiffDecoder>(std::move(file), limits);
}

}  // namespace inferry
