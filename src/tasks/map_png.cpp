#include "tasks/map_png.hpp"

#include <png.h>

#include <boost/beast/core/detail/base64.hpp>
#include <cmath>

#include "core/fail.hpp"

namespace inferry {

MapPng::MapPng(const Tensor& map) {
  if (map.rank() != 2 || map.size() == 0) {
    fail(ErrorCode::invalid_argument, "a map has the shape [height, width], got {}",
         to_string(map.shape()));
  }
  const Tensor dense = map.cast(DType::float32).contiguous();
  const auto values = dense.values<const float>();
  low = HUGE_VALF;
  high = -HUGE_VALF;
  for (const float value : values) {
    if (!std::isfinite(value)) continue;
    low = std::min(low, value);
    high = std::max(high, value);
  }
  if (low > high) low = high = 0;
  const double scale = high > low ? UINT16_MAX / (static_cast<double>(high) - low) : 0;
  std::vector<uint16_t> levels(values.size());
  std::ranges::transform(values, levels.begin(), [&](float value) {
    const double above = value > low ? static_cast<double>(std::min(value, high)) - low : 0;
    return static_cast<uint16_t>(std::lrint(above * scale));
  });

  png_image image{};
  image.version = PNG_IMAGE_VERSION;
  image.height = static_cast<png_uint_32>(map.shape()[0]);
  image.width = static_cast<png_uint_32>(map.shape()[1]);
  image.format = PNG_FORMAT_LINEAR_Y;
  image.flags = PNG_IMAGE_FLAG_FAST | PNG_IMAGE_FLAG_COLORSPACE_NOT_sRGB;
  size_t size = PNG_IMAGE_PNG_SIZE_MAX(image);
  file.resize(size);
  if (png_image_write_to_memory(&image, file.data(), &size, 0, levels.data(), 0, nullptr) == 0)
    fail(ErrorCode::out_of_memory, "cannot write the map as a PNG: {}", std::string(image.message));
  file.resize(size);
}

std::string MapPng::base64() const {
  namespace base64 = boost::beast::detail::base64;
  std::string text(base64::encoded_size(file.size()), '\0');
  base64::encode(text.data(), file.data(), file.size());
  return text;
}

}  // namespace inferry
