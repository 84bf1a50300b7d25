#include "image/tiff_samples.hpp"

#include "image/decoder.hpp"

namespace inferry {

TiffSamples::TiffSamples(const TiffFile& file, Size size, const Limits& limits)
    : file_(file),
      size_(size),
      tiled_(TIFFIsTiled(file.handle()) != 0),
      bits_(file.tag<uint16_t>(TIFFTAG_BITSPERSAMPLE)),
      samples_(file.tag<uint16_t>(TIFFTAG_SAMPLESPERPIXEL)),
      planes_(file.tag<uint16_t>(TIFFTAG_PLANARCONFIG) == PLANARCONFIG_SEPARATE ? samples_ : 1) {
  if (tiled_) {
    piece_ = checked_size(file.tag<uint32_t>(TIFFTAG_TILELENGTH),
                          file.tag<uint32_t>(TIFFTAG_TILEWIDTH), limits, "a tile");
    pieces_across_ = (size.width + piece_.width - 1) / piece_.width;
    checked_size(piece_.height, std::max(size.width, piece_.width), limits, "a row of tiles");
  } else {
    piece_ = checked_size(std::min<int64_t>(file.tag<uint32_t>(TIFFTAG_ROWSPERSTRIP), size.height),
                          size.width, limits, "a strip");
  }
  piece_row_bytes_ = (piece_.width * (samples_ / planes_) * bits_ + 7) / 8;
  const tmsize_t stated = tiled_ ? TIFFTileRowSize(file.handle()) : TIFFScanlineSize(file.handle());
  if (std::cmp_not_equal(stated, piece_row_bytes_))
    fail_damaged("TIFF", "its tags disagree on the size of a row");
  band_ = Buffer(piece_row_bytes_ * piece_.height * pieces_across_ * planes_);
  row_ = Buffer(piece_row_bytes_ * pieces_across_ * planes_);
}

void TiffSamples::load_band(int top) {
  TIFF* tiff = file_.handle();
  const size_t piece_bytes = piece_row_bytes_ * piece_.height;
  const auto wanted = static_cast<tmsize_t>(
      tiled_ ? piece_bytes : piece_row_bytes_ * std::min(piece_.height, size_.height - top));
  for (size_t i = 0; i < planes_ * pieces_across_; ++i) {
    const auto plane = static_cast<uint16_t>(i / pieces_across_);
    const auto left = static_cast<uint32_t>(i % pieces_across_ * piece_.width);
    uint8_t* piece = band_.data() + i * piece_bytes;
    const tmsize_t got =
        tiled_
            ? TIFFReadEncodedTile(tiff, TIFFComputeTile(tiff, left, top, 0, plane), piece, wanted)
            : TIFFReadEncodedStrip(tiff, TIFFComputeStrip(tiff, top, plane), piece, wanted);
    file_.check(got == wanted);
  }
  band_top_ = top;
}

const uint8_t* TiffSamples::row(int y) {
  const int top = y - y % piece_.height;
  if (top != band_top_) load_band(top);
  const auto piece_row = [&](size_t piece) {
    return band_.data() + (piece * piece_.height + y - top) * piece_row_bytes_;
  };
  if (planes_ * pieces_across_ == 1 && bits_ <= 8) return piece_row(0);

  const size_t count = bits_ == 16 ? piece_row_bytes_ / 2 : piece_row_bytes_;
  const size_t step = planes_;
  for (size_t i = 0; i < planes_ * pieces_across_; ++i) {
    uint8_t* __restrict output =
        row_.data() + i % pieces_across_ * count * step + i / pieces_across_;
    const uint8_t* input = piece_row(i);
    if (bits_ == 16) {
      // libtiff hands them over in this machine's byte order.
      const auto* wide = reinterpret_cast<const uint16_t*>(input);
      for (size_t x = 0; x < count; ++x) output[x * step] = static_cast<uint8_t>(wide[x] >> 8);
    } else {
      for (size_t x = 0; x < count; ++x) output[x * step] = input[x];
    }
  }
  return row_.data();
}

}  // namespace inferry
