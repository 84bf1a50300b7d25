#include "image/avif_colors.hpp"

#include <optional>

#include "image/pixel_kernels.hpp"

namespace inferry {
namespace {

using Coefficients = LibyuvCoefficients;

std::optional<Coefficients> coefficients_of(const avifImage& image) {
  const bool is_full = image.yuvRange == AVIF_RANGE_FULL;
  switch (image.matrixCoefficients) {
    case AVIF_MATRIX_COEFFICIENTS_UNSPECIFIED:
    case AVIF_MATRIX_COEFFICIENTS_BT470BG:
    case AVIF_MATRIX_COEFFICIENTS_BT601:
      return is_full ? Coefficients{113, 22, 46, 90} : Coefficients{128, 25, 52, 102, 18997, -1160};
    case AVIF_MATRIX_COEFFICIENTS_BT709:
      return is_full ? Coefficients{119, 12, 30, 101}
                     : Coefficients{128, 14, 34, 115, 18997, -1160};
    case AVIF_MATRIX_COEFFICIENTS_BT2020_NCL:
      return is_full ? Coefficients{120, 11, 37, 94} : Coefficients{128, 12, 42, 107, 19003, -1160};
    default: return std::nullopt;
  }
}

const uint8_t* plane_row(const avifImage& image, int plane, ptrdiff_t y) {
  return image.yuvPlanes[plane] + y * image.yuvRowBytes[plane];
}

/// A row of a chroma plane at full size, each sample 3/4 from the nearer one on a halved axis.
const uint8_t* full_chroma(const avifImage& image, int plane, int y, uint8_t* __restrict output) {
  if (image.yuvFormat == AVIF_PIXEL_FORMAT_YUV444) return plane_row(image, plane, y);
  const bool halves_rows = image.yuvFormat == AVIF_PIXEL_FORMAT_YUV420;
  const int last_row = static_cast<int>(image.height - 1) / 2;
  const uint8_t* near = plane_row(image, plane, halves_rows ? y / 2 : y);
  const uint8_t* far =
      halves_rows ? plane_row(image, plane, std::clamp(y / 2 + (y % 2 == 0 ? -1 : 1), 0, last_row))
                  : near;
  const auto column = [&](size_t x) { return static_cast<uint16_t>(3 * near[x] + far[x]); };
  const size_t last = image.width - 1;
  for (size_t x = 0; x < last / 2; ++x) {
    output[2 * x + 1] = static_cast<uint8_t>((3 * column(x) + column(x + 1) + 8) >> 4);
    output[2 * x + 2] = static_cast<uint8_t>((column(x) + 3 * column(x + 1) + 8) >> 4);
  }
  output[0] = static_cast<uint8_t>((column(0) + 2) >> 2);
  output[last] = static_cast<uint8_t>((column(last / 2) + 2) >> 2);
  return output;
}

}  // namespace

Rows avif_rows(const avifImage& image, Rect window) {
  const auto coefficients = coefficients_of(image);
  if (!coefficients || image.depth != 8 || image.yuvFormat == AVIF_PIXEL_FORMAT_YUV400 ||
      image.alphaPremultiplied != 0)
    return nullptr;
  return make_rows(window.size(), image.alphaPlane != nullptr ? kRgba : kRgbx,
                   kRgba.bytes(window.width),
                   [&image, window, by = *coefficients, chroma = RowBuffers(image.width, 2)](
                       int y, uint8_t* buffer) {
                     y += window.top;
                     const auto full = [&](int plane) {
                       return full_chroma(image, plane, y, chroma[plane - 1]) + window.left;
                     };
                     const uint8_t* luma = plane_row(image, 0, y) + window.left;
                     const uint8_t* alpha =
                         image.alphaPlane != nullptr
                             ? image.alphaPlane + ptrdiff_t{y} * image.alphaRowBytes + window.left
                             : luma;
                     yuva_to_rgba({luma, full(1), full(2), alpha}, by, window.width, buffer);
                     return buffer;
                   });
}

}  // namespace inferry
