#include <libheif/heif.h>

#include "core/fail.hpp"
#include "core/shared_library.hpp"
#include "image/decoder.hpp"
#include "image/pixel_view.hpp"

namespace inferry {
namespace {

struct Libheif {
  SharedLibrary library{"libheif.so.1", ErrorCode::unsupported,
                        "HEIC needs libheif to be installed"};
  INFERRY_IMPORT(library, heif_init);
  INFERRY_IMPORT(library, heif_context_alloc);
  INFERRY_IMPORT(library, heif_context_free);
  INFERRY_IMPORT(library, heif_context_set_max_decoding_threads);
  INFERRY_IMPORT(library, heif_context_read_from_memory_without_copy);
  INFERRY_IMPORT(library, heif_context_get_primary_image_handle);
  INFERRY_IMPORT(library, heif_image_handle_release);
  INFERRY_IMPORT(library, heif_image_handle_get_width);
  INFERRY_IMPORT(library, heif_image_handle_get_height);
  INFERRY_IMPORT(library, heif_image_handle_has_alpha_channel);
  INFERRY_IMPORT(library, heif_decoding_options_alloc);
  INFERRY_IMPORT(library, heif_decoding_options_free);
  INFERRY_IMPORT(library, heif_decode_image);
  INFERRY_IMPORT(library, heif_image_release);
  INFERRY_IMPORT(library, heif_image_get_width);
  INFERRY_IMPORT(library, heif_image_get_height);
  INFERRY_IMPORT(library, heif_image_get_plane_readonly);

  Libheif() { heif_init(nullptr); }
};

const Libheif& libheif() {
  static const Libheif loaded;
  return loaded;
}

template <class T>
using Owned = std::unique_ptr<T, void (*)(const T*)>;

void check(const heif_error& error) {
  if (error.code == heif_error_Ok) return;
  if (error.subcode == heif_suberror_End_of_data) fail_cut_off("HEIC");
  if (error.code == heif_error_Unsupported_feature ||
      error.code == heif_error_Plugin_loading_error) {
    fail(ErrorCode::unsupported, "libheif cannot decode this HEIC: {}", error.message);
  }
  fail_damaged("HEIC", error.message);
}

/// libheif applies the file's rotation, mirroring and cropping itself.
class HeicDecoder final : public Decoder {
 public:
  HeicDecoder(SharedBytes file, const Limits& limits) : file_(std::move(file)) {
    heif_.heif_context_set_max_decoding_threads(context_.get(), 0);
    check(heif_.heif_context_read_from_memory_without_copy(context_.get(), file_.bytes.data(),
                                                           file_.bytes.size(), nullptr));
    heif_image_handle* handle = nullptr;
    check(heif_.heif_context_get_primary_image_handle(context_.get(), &handle));
    handle_.reset(handle);
    header_.size = checked_size(heif_.heif_image_handle_get_height(handle),
                                heif_.heif_image_handle_get_width(handle), limits);
  }

 private:
  Rows decode(Rect window, int /*reduction*/) override {
    const std::unique_ptr<heif_decoding_options, decltype(&heif_decoding_options_free)> options(
        heif_.heif_decoding_options_alloc(), heif_.heif_decoding_options_free);
    options->convert_hdr_to_8bit = 1;
    const bool has_alpha = heif_.heif_image_handle_has_alpha_channel(handle_.get()) != 0;
    heif_image* image = nullptr;
    check(heif_.heif_decode_image(
        handle_.get(), &image, heif_colorspace_RGB,
        has_alpha ? heif_chroma_interleaved_RGBA : heif_chroma_interleaved_RGB, options.get()));
    image_.reset(image);

    const Size size{heif_.heif_image_get_height(image, heif_channel_interleaved),
                    heif_.heif_image_get_width(image, heif_channel_interleaved)};
    if (size != header_.size) fail_damaged("HEIC", "its pixels differ in size from its header");
    int stride = 0;
    const uint8_t* pixels =
        heif_.heif_image_get_plane_readonly(image, heif_channel_interleaved, &stride);
    const PixelLayout layout = has_alpha ? kRgba : kRgb;
    const uint8_t* end = pixels + ptrdiff_t{stride} * (size.height - 1) + layout.bytes(size.width);
    return view_rows({PixelView::of(pixels, end, size, stride, layout).window(window)});
  }

  const Libheif& heif_ = libheif();
  SharedBytes file_;
  std::unique_ptr<heif_context, decltype(&heif_context_free)> context_{heif_.heif_context_alloc(),
                                                                       heif_.heif_context_free};
  Owned<heif_image_handle> handle_{nullptr, heif_.heif_image_handle_release};
  Owned<heif_image> image_{nullptr, heif_.heif_image_release};
};

}  // namespace

std::unique_ptr<Decoder> open_heic(SharedBytes file, const Limits& limits) {
  return std::make_unique<HeicDecoder>(std::move(file), limits);
}

}  // namespace inferry
