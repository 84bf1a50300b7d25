#pragma once

#include <vector>

#include "image/orientation.hpp"
#include "image/rows.hpp"

namespace inferry {

/// Pixels in memory, with any strides. Strides and offsets are in bytes.
struct PixelView {
  const uint8_t* data = nullptr;
  const uint8_t* end = nullptr;  ///< Memory may be read up to here.
  Size size;
  ptrdiff_t row_stride = 0;
  ptrdiff_t pixel_stride = 0;
  std::array<ptrdiff_t, 4> offsets{};  ///< Of red, green, blue and alpha.
  bool has_alpha = false;
  int sample_bytes = 1;

  static PixelView of(const uint8_t* data, const uint8_t* end, Size size, ptrdiff_t row_stride,
                      const PixelLayout& layout);

  const uint8_t* row(int y) const { return data + y * row_stride; }
  PixelView window(Rect rect) const;
  /// The upright view of pixels that are stored in `orientation`.
  PixelView upright(Orientation orientation) const;
};

/// Streams views that lie one below the other. Rows are copied only if their strides require it.
Rows view_rows(std::vector<PixelView> strips);

/// A whole picture in pooled memory.
class Raster {
 public:
  Raster(Size size, const PixelLayout& layout);
  /// Reads all of `source`.
  explicit Raster(RowSource& source);

  uint8_t* row(int y) const { return rows_[static_cast<size_t>(y)]; }
  const PixelView& view() const { return view_; }

 private:
  RowBuffers rows_;
  PixelView view_;
};

}  // namespace inferry
