#include <avif/avif.h>

#include <optional>

#include "core/fail.hpp"
#include "core/shared_library.hpp"
#include "image/avif_colors.hpp"
#include "image/decoder.hpp"
#include "image/pixel_view.hpp"

namespace inferry {
namespace {

// Release 1.x, under this name, keeps the layout of every structure and field used here.
struct Libavif {
  SharedLibrary library{"libavif.so.16", ErrorCode::unsupported,
                        "AVIF needs libavif 1 to be installed"};
  INFERRY_IMPORT(library, avifDecoderCreate);
  INFERRY_IMPORT(library, avifDecoderDestroy);
  INFERRY_IMPORT(library, avifDecoderSetIOMemory);
  INFERRY_IMPORT(library, avifDecoderParse);
  INFERRY_IMPORT(library, avifDecoderNextImage);
  INFERRY_IMPORT(library, avifRGBImageSetDefaults);
  INFERRY_IMPORT(library, avifImageYUVToRGB);
  INFERRY_IMPORT(library, avifResultToString);
};

const Libavif& libavif() {
  static const Libavif loaded;
  return loaded;
}

/// AVIF turns the picture anticlockwise by quarters, and then mirrors it.
Orientation orientation_of(const avifImage& image) {
  const int quarters = (image.transformFlags & AVIF_TRANSFORM_IROT) != 0 ? image.irot.angle % 4 : 0;
  Orientation orientation = Orientation::from_exif(std::array{1, 8, 3, 6}.at(quarters));
  if ((image.transformFlags & AVIF_TRANSFORM_IMIR) != 0) {
    bool& flip = image.imir.axis == 0 ? orientation.flip_y : orientation.flip_x;
    flip = !flip;
  }
  return orientation;
}

class AvifDecoder final : public Decoder {
 public:
  AvifDecoder(SharedBytes file, const Limits& limits)
      : file_(std::move(file)),
        decoder_(libavif().avifDecoderCreate(), libavif().avifDecoderDestroy) {
    if (!decoder_) throw std::bad_alloc();
    // Browsers show the files that the strict checks refuse.
    decoder_->strictFlags = AVIF_STRICT_DISABLED;
    check(libavif().avifDecoderSetIOMemory(decoder_.get(), file_.bytes.data(), file_.bytes.size()));
    check(libavif().avifDecoderParse(decoder_.get()));
    header_ = {.size = checked_size(decoder_->image->height, decoder_->image->width, limits),
               .orientation = orientation_of(*decoder_->image)};
  }

 private:
  void check(avifResult result) const {
    if (result == AVIF_RESULT_OK) return;
    if (result == AVIF_RESULT_TRUNCATED_DATA) fail_cut_off("AVIF");
    fail_damaged("AVIF", std::format("{} {}", libavif().avifResultToString(result),
                                     &decoder_->diag.error[0]));
  }

  Rows decode(Rect window, int /*reduction*/) override {
    check(libavif().avifDecoderNextImage(decoder_.get()));
    avifRGBImage rgb{};
    libavif().avifRGBImageSetDefaults(&rgb, decoder_->image);
    if (Size{static_cast<int>(rgb.height), static_cast<int>(rgb.width)} != header_.size) {
      fail_damaged("AVIF", "its pixels differ in size from its header");
    }
    if (Rows rows = avif_rows(*decoder_->image, window)) return rows;
    const Raster& pixels =
        pixels_.emplace(header_.size, decoder_->alphaPresent != 0 ? kRgba : kRgbx);
    rgb.depth = 8;
    rgb.format = AVIF_RGB_FORMAT_RGBA;
    rgb.pixels = pixels.row(0);
    rgb.rowBytes = static_cast<uint32_t>(pixels.view().row_stride);
    check(libavif().avifImageYUVToRGB(decoder_->image, &rgb));
    return view_rows({pixels.view().window(window)});
  }

  SharedBytes file_;
  std::unique_ptr<avifDecoder, decltype(&avifDecoderDestroy)> decoder_;
  std::optional<Raster> pixels_;
};

}  // namespace

std::unique_ptr<Decoder> open_avif(SharedBytes file, const Limits& limits) {
  return std::make_unique<AvifDecoder>(std::move(file), limits);
}

}  // namespace inferry
