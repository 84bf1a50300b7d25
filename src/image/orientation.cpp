#include "image/orientation.hpp"

#include <optional>

#include "core/byte_reader.hpp"

namespace inferry {
namespace {

using namespace std::string_view_literals;

std::optional<int> exif_orientation(std::span<const uint8_t> exif) {
  constexpr auto kPrefix = "Exif\0\0"sv;
  constexpr uint32_t kOrientationTag = 0x0112;
  constexpr uint32_t kLongType = 4;
  constexpr uint64_t kEntryBytes = 12;

  while (ByteReader{exif}.matches(0, kPrefix)) exif = exif.subspan(kPrefix.size());
  ByteReader tiff{exif};
  if (tiff.matches(0, "MM")) {
    tiff.order = std::endian::big;
  } else if (!tiff.matches(0, "II")) {
    return std::nullopt;
  }
  const uint64_t directory = tiff.u32(4);
  for (uint64_t i = 0; i < tiff.u16(directory); ++i) {
    const uint64_t entry = directory + 2 + i * kEntryBytes;
    if (!tiff.holds(entry, kEntryBytes)) break;
    if (tiff.u16(entry) != kOrientationTag) continue;
    return static_cast<int>(tiff.number(entry + 8, tiff.u16(entry + 2) == kLongType ? 4 : 2));
  }
  return std::nullopt;
}

int xmp_orientation(std::string_view xmp) {
  for (const auto form : {"tiff:Orientation=\""sv, "tiff:Orientation='"sv, "tiff:Orientation>"sv}) {
    const size_t found = xmp.find(form);
    if (found != std::string_view::npos && found + form.size() < xmp.size()) {
      return xmp[found + form.size()] - '0';
    }
  }
  return 1;
}

}  // namespace

Orientation Orientation::from_exif(int value) {
  return {.transposed = value >= 5 && value <= 8,
          .flip_x = value == 2 || value == 3 || value == 6 || value == 7,
          .flip_y = value == 3 || value == 4 || value == 7 || value == 8};
}

Rect Orientation::stored(Rect window, Size upright_size) const {
  if (flip_x) window.left = upright_size.width - window.right();
  if (flip_y) window.top = upright_size.height - window.bottom();
  return transposed ? Rect{window.top, window.left, window.height, window.width} : window;
}

Orientation read_orientation(std::span<const uint8_t> exif, std::string_view xmp) {
  const auto value = exif_orientation(exif);
  return Orientation::from_exif(value ? *value : xmp_orientation(xmp));
}

}  // namespace inferry
