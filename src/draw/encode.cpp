#include <csetjmp>
#include <cstdio>  // jpeglib.h needs it first.
#include <cstdlib>

#include <jpeglib.h>
#include <png.h>

#include "core/fail.hpp"
#include "inferry/draw.hpp"

namespace inferry {
namespace {

constexpr int kJpegQuality = 90;

Tensor checked_rgb(const Tensor& pixels, std::string_view format, int64_t max_side) {
  const Shape& shape = pixels.shape();
  if (pixels.dtype() != DType::uint8 || pixels.rank() != 3 || shape[2] != 3 || pixels.size() == 0) {
    fail(ErrorCode::invalid_argument, "expected uint8 of shape [height, width, 3], got {} of {}",
         to_string(pixels.dtype()), to_string(shape));
  }
  if (std::max(shape[0], shape[1]) > max_side) {
    fail(ErrorCode::limit_exceeded, "a {} may have {} pixels a side, and this is {} x {}", format,
         max_side, shape[1], shape[0]);
  }
  return pixels.contiguous();
}

class JpegWriter {
 public:
  JpegWriter() {
    info_.err = jpeg_std_error(&errors_);
    info_.client_data = this;
    errors_.error_exit = [](j_common_ptr common) {
      std::longjmp(static_cast<JpegWriter*>(common->client_data)->on_failure_, 1);
    };
  }
  JpegWriter(const JpegWriter&) = delete;
  JpegWriter& operator=(const JpegWriter&) = delete;
  ~JpegWriter() {
    // This hands over the buffer, wherever a failure left it.
    if (info_.dest != nullptr) info_.dest->term_destination(&info_);
    jpeg_destroy_compress(&info_);
    std::free(file_);
  }

  std::vector<uint8_t> write(const uint8_t* pixels, int64_t height, int64_t width) {
    if (setjmp(on_failure_) != 0) fail(ErrorCode::out_of_memory, "no memory to write a JPEG");
    jpeg_create_compress(&info_);
    jpeg_mem_dest(&info_, &file_, &size_);
    info_.image_height = static_cast<JDIMENSION>(height);
    info_.image_width = static_cast<JDIMENSION>(width);
    info_.input_components = 3;
    info_.in_color_space = JCS_RGB;
    jpeg_set_defaults(&info_);
    jpeg_set_quality(&info_, kJpegQuality, TRUE);
    // Halving the colour's resolution would smear thin lines and text.
    info_.comp_info[0].h_samp_factor = info_.comp_info[0].v_samp_factor = 1;
    jpeg_start_compress(&info_, TRUE);
    while (info_.next_scanline < height) {
      auto* row = const_cast<uint8_t*>(pixels + 3 * width * info_.next_scanline);
      jpeg_write_scanlines(&info_, &row, 1);
    }
    jpeg_finish_compress(&info_);
    return {file_, file_ + size_};
  }

 private:
  jpeg_compress_struct info_{};
  jpeg_error_mgr errors_{};
  std::jmp_buf on_failure_{};
  unsigned char* file_ = nullptr;
  unsigned long size_ = 0;
};

}  // namespace

std::vector<uint8_t> encode_jpeg(const Tensor& pixels) {
  const Tensor rgb = checked_rgb(pixels, "JPEG", JPEG_MAX_DIMENSION);
  return JpegWriter().write(rgb.data<const uint8_t>(), rgb.shape()[0], rgb.shape()[1]);
}

std::vector<uint8_t> encode_png(const Tensor& pixels) {
  const Tensor rgb = checked_rgb(pixels, "PNG", PNG_USER_WIDTH_MAX);
  png_image image{};
  image.version = PNG_IMAGE_VERSION;
  image.height = static_cast<png_uint_32>(rgb.shape()[0]);
  image.width = static_cast<png_uint_32>(rgb.shape()[1]);
  image.format = PNG_FORMAT_RGB;
  image.flags = PNG_IMAGE_FLAG_FAST;
  size_t size = PNG_IMAGE_PNG_SIZE_MAX(image);
  std::vector<uint8_t> file(size);
  const auto* rows = rgb.data<const uint8_t>();
  if (png_image_write_to_memory(&image, file.data(), &size, 0, rows, 0, nullptr) == 0)
    fail(ErrorCode::out_of_memory, "cannot write a PNG: {}", std::string(image.message));
  file.resize(size);
  return file;
}

}  // namespace inferry
