// Preprocessing through the C++ API, and libjpeg-turbo alone.

#include <cstdio>  // jpeglib.h needs it first.

#include <jpeglib.h>

#include <array>

#include "inferry/inferry.hpp"

using namespace inferry;

namespace {

struct Workload {
  Preprocess preprocess;
  std::vector<Picture> pictures;
};

}  // namespace

extern "C" {

INFERRY_API void* new_workload(const char* steps, int as_bytes) {
  const TensorFormat format =
      as_bytes != 0 ? TensorFormat{DType::uint8, Layout::nhwc} : TensorFormat{};
  return new Workload{Preprocess(parse_steps(steps), format, {.threads = 1}), {}};
}

INFERRY_API void delete_workload(void* workload) { delete static_cast<Workload*>(workload); }

INFERRY_API void add_file(void* workload, const uint8_t* bytes, size_t size) {
  static_cast<Workload*>(workload)->pictures.emplace_back(Picture::Encoded{{bytes, size}});
}

INFERRY_API void add_array(void* workload, void* data, int rank, const int64_t* shape,
                           const int64_t* strides, const char* format) {
  const Tensor pixels = Tensor::borrow(data, {shape, shape + rank}, DType::uint8,
                                       {.strides = {strides, strides + rank}});
  static_cast<Workload*>(workload)->pictures.emplace_back(pixels, parse_pixel_format(format));
}

INFERRY_API void run_workload(void* workload) {
  const auto& [preprocess, pictures] = *static_cast<Workload*>(workload);
  for (const Picture& picture : pictures) preprocess(picture);
}

/// Streams one window of a JPEG through a few rows, and does nothing with them.
INFERRY_API void decode_window(const uint8_t* bytes, size_t size, unsigned left, unsigned top,
                               unsigned right, unsigned bottom) {
  jpeg_decompress_struct jpeg{};
  jpeg_error_mgr errors{};
  jpeg.err = jpeg_std_error(&errors);
  jpeg_create_decompress(&jpeg);
  jpeg_mem_src(&jpeg, bytes, size);
  jpeg_read_header(&jpeg, TRUE);
  if (jpeg.out_color_space == JCS_RGB) jpeg.out_color_space = JCS_EXT_RGBX;
  jpeg_start_decompress(&jpeg);
  unsigned width = right - left;
  jpeg_crop_scanline(&jpeg, &left, &width);
  jpeg_skip_scanlines(&jpeg, top);
  const size_t stride = size_t{4} * width;
  // Rows that are not aligned stay in the CPU's cache, which is faster.
  std::vector<uint8_t> buffer(2 * stride + 2);
  std::array rows = {buffer.data() + 1, buffer.data() + 1 + stride};
  while (jpeg.output_scanline < bottom) jpeg_read_scanlines(&jpeg, rows.data(), rows.size());
  jpeg_destroy_decompress(&jpeg);
}
}
