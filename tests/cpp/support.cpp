#include "support.hpp"

#include <jpeglib.h>

#include <array>

#include "random_cases.hpp"

namespace inferry::test {

std::vector<uint8_t> jpeg_of(const Tensor& pixels, int exif_orientation) {
  jpeg_compress_struct jpeg{};
  jpeg_error_mgr errors{};
  jpeg.err = jpeg_std_error(&errors);
  jpeg_create_compress(&jpeg);
  std::vector<uint8_t> file(static_cast<size_t>(pixels.size()) * 4 + 4096);
  uint8_t* start = file.data();
  size_t size = file.size();
  jpeg_mem_dest(&jpeg, &start, &size);
  jpeg.image_height = static_cast<JDIMENSION>(pixels.shape()[0]);
  jpeg.image_width = static_cast<JDIMENSION>(pixels.shape()[1]);
  jpeg.input_components = 3;
  jpeg.in_color_space = JCS_RGB;
  jpeg_set_defaults(&jpeg);
  jpeg_start_compress(&jpeg, TRUE);
  const auto value = static_cast<uint8_t>(exif_orientation);
  const std::array<uint8_t, 32> exif = {'E', 'x', 'i', 'f',  0, 0, 'I', 'I', 42, 0, 8, 0,    0,
                                        0,   1,   0,   0x12, 1, 3, 0,   1,   0,  0, 0, value};
  jpeg_write_marker(&jpeg, JPEG_APP0 + 1, exif.data(), exif.size());
  while (jpeg.next_scanline < jpeg.image_height) {
    auto* row = pixels.select(0, jpeg.next_scanline).data<uint8_t>();
    jpeg_write_scanlines(&jpeg, &row, 1);
  }
  jpeg_finish_compress(&jpeg);
  jpeg_destroy_compress(&jpeg);
  file.resize(size);
  return file;
}

Picture random_picture(Random& random) {
  if (random.between(0, 7) > 0) return random_pixels(random);
  const auto [height, width] = random_size(random);
  const Tensor pixels = random.noise({height, width, 3});
  const auto file = std::make_shared<std::vector<uint8_t>>(jpeg_of(pixels, random.between(1, 8)));
  return Picture(Picture::Encoded{*file, file});
}

}  // namespace inferry::test
