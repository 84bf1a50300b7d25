#pragma once

#include "core/buffer.hpp"
#include "image/tiff_file.hpp"
#include "inferry/geometry.hpp"
#include "inferry/picture.hpp"

namespace inferry {

/// The rows of a TIFF's samples, whatever its strips, tiles and planes: interleaved, and with 16
/// bits cut to 8. It holds one band of strips or tiles at a time.
class TiffSamples {
 public:
  TiffSamples(const TiffFile& file, Size size, const Limits& limits);

  /// Valid until the next call.
  const uint8_t* row(int y);

 private:
  void load_band(int top);

  const TiffFile& file_;
  Size size_;
  bool tiled_;
  size_t bits_;
  size_t samples_;
  size_t planes_;
  Size piece_;  // A strip or a tile.
  size_t piece_row_bytes_ = 0;
  size_t pieces_across_ = 1;
  int band_top_ = -1;
  Buffer band_;  // Piece after piece, plane after plane.
  Buffer row_;
};

}  // namespace inferry
