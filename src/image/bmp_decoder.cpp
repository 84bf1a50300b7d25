// BMP has no library of its own, and needs none: its pixels are mostly read where they lie.

#include <cstring>
#include <vector>

#include "core/byte_reader.hpp"
#include "core/fail.hpp"
#include "image/decoder.hpp"
#include "image/palette.hpp"
#include "image/pixel_view.hpp"

namespace inferry {
namespace {

constexpr uint64_t kFileHeaderBytes = 14;
constexpr uint32_t kCoreHeaderBytes = 12;
constexpr uint64_t kMasksOffset = 54;

enum Compression : uint32_t {
  kNone = 0,
  kRle8 = 1,
  kRle4 = 2,
  kBitFields = 3,
  kAlphaBitFields = 6
};

/// Red, green, blue and alpha. A mask of zero means that there is no such channel.
using Masks = std::array<uint32_t, 4>;

/// Decodes run-length codes to a byte for each index, in the file's row order.
Buffer expand_runs(const ByteReader& codes, Size size, bool nibbles) {
  Buffer indices(static_cast<size_t>(size.area()));
  std::memset(indices.data(), 0, indices.size());
  int64_t x = 0;
  int64_t y = 0;
  const auto put = [&](uint32_t count, const auto& byte_at) {
    uint8_t* row = indices.data() + y * size.width;
    for (uint32_t i = 0; i < count && x < size.width; ++i) {
      row[x++] =
          static_cast<uint8_t>(nibbles ? byte_at(i / 2) >> (i % 2 == 0 ? 4 : 0) & 15 : byte_at(i));
    }
  };
  for (uint64_t at = 0; y < size.height;) {
    if (!codes.holds(at, 2)) {
      if (y == size.height - 1 && x >= size.width) break;
      fail_cut_off("BMP");
    }
    const uint32_t count = codes.bytes[at];
    const uint32_t value = codes.bytes[at + 1];
    at += 2;
    if (count > 0) {
      put(count, [&](uint32_t) { return value; });
    } else if (value == 0) {  // End of row.
      x = 0;
      ++y;
    } else if (value == 1) {  // End of picture.
      break;
    } else if (value == 2) {  // Move.
      x += codes.number(at, 1);
      y += codes.number(at + 1, 1);
      at += 2;
    } else {  // Literal indices, padded to 16 bits.
      const auto literal = codes.span(at, nibbles ? (value + 1) / 2 : value);
      if (literal.empty()) fail_cut_off("BMP");
      put(value, [&](uint32_t i) { return uint32_t{literal[i]}; });
      at += round_up<uint64_t>(literal.size(), 2);
    }
  }
  return indices;
}

/// Scales a masked field to 8 bits, rounding down as Pillow does.
class Field {
 public:
  explicit Field(uint32_t mask) {
    if (mask == 0) return;
    shift_ = std::countr_zero(mask);
    shift_ += std::max(0, std::bit_width(mask >> shift_) - 8);
    highest_ = mask >> shift_;
    for (uint32_t value = 0; value <= highest_; ++value)
      levels_[value] = static_cast<uint8_t>(value * 255 / highest_);
  }

  uint8_t operator()(uint32_t pixel) const { return levels_[pixel >> shift_ & highest_]; }

 private:
  int shift_ = 0;
  uint32_t highest_ = 0;
  std::array<uint8_t, 256> levels_{};
};

class BmpDecoder final : public Decoder {
 public:
  BmpDecoder(SharedBytes file, const Limits& limits) : file_(std::move(file)), bmp_{file_.bytes} {
    header_bytes_ = bmp_.u32(kFileHeaderBytes);
    const bool is_core = header_bytes_ == kCoreHeaderBytes;
    if (!is_core && (header_bytes_ < 40 || header_bytes_ > 124))
      fail_damaged("BMP", "its header is invalid");
    if (!bmp_.holds(kFileHeaderBytes, header_bytes_)) fail_cut_off("BMP");
    const int64_t width = is_core ? bmp_.u16(18) : bmp_.u32(18);
    const int64_t height = static_cast<int32_t>(is_core ? bmp_.u16(20) : bmp_.u32(22));
    header_.size = checked_size(std::abs(height), width, limits);
    bottom_up_ = height > 0;
    bits_ = static_cast<int>(bmp_.u16(is_core ? 24 : 28));
    compression_ = is_core ? kNone : bmp_.u32(30);
    if (!is_supported()) {
      fail(ErrorCode::unsupported, "a BMP with {} bits a pixel and compression {} is not supported",
           bits_, compression_);
    }

    stride_ = round_up<int64_t>(width * bits_, 32) / 8;
    const uint64_t start = bmp_.u32(10);
    const int64_t needed =
        is_run_length() ? 2 : stride_ * (header_.size.height - 1) + (width * bits_ + 7) / 8;
    if (!bmp_.holds(start, needed)) fail_cut_off("BMP");
    pixels_ = bmp_.bytes.subspan(start);
  }

 private:
  bool is_run_length() const { return compression_ == kRle8 || compression_ == kRle4; }

  bool is_supported() const {
    if (is_run_length()) return bits_ == (compression_ == kRle8 ? 8 : 4);
    if (compression_ == kBitFields || compression_ == kAlphaBitFields)
      return bits_ == 16 || bits_ == 32;
    return compression_ == kNone &&
           (bits_ == 24 || (bits_ <= 32 && std::has_single_bit(static_cast<unsigned>(bits_))));
  }

  std::vector<Palette::Color> colors() const {
    const bool is_core = header_bytes_ == kCoreHeaderBytes;
    const uint32_t stated = is_core ? 0 : bmp_.u32(46);
    std::vector<Palette::Color> colors(stated == 0 ? 1U << bits_ : std::min(stated, 256U));
    uint64_t at = kFileHeaderBytes + header_bytes_;
    for (auto& color : colors) {
      const auto byte = [&](uint64_t i) { return static_cast<uint8_t>(bmp_.number(at + i, 1)); };
      color = {byte(2), byte(1), byte(0), 255};
      at += is_core ? 3 : 4;
    }
    return colors;
  }

  Masks masks() const {
    if (compression_ == kNone)
      return bits_ == 16 ? Masks{0x7C00, 0x3E0, 0x1F, 0} : Masks{0xFF0000, 0xFF00, 0xFF, 0};
    const bool has_alpha = header_bytes_ >= 56 || compression_ == kAlphaBitFields;
    return {bmp_.u32(kMasksOffset), bmp_.u32(kMasksOffset + 4), bmp_.u32(kMasksOffset + 8),
            has_alpha ? bmp_.u32(kMasksOffset + 12) : 0};
  }

  const uint8_t* row(int y) const {
    return pixels_.data() + (bottom_up_ ? header_.size.height - 1 - y : y) * stride_;
  }

  Rows indexed_rows(Rect window) {
    Palette palette(is_run_length() ? 8 : bits_, colors());
    if (is_run_length()) {
      expanded_ = expand_runs({pixels_}, header_.size, compression_ == kRle4);
      pixels_ = {expanded_.data(), expanded_.size()};
      stride_ = header_.size.width;
    }
    const PixelLayout layout = palette.layout();
    const size_t bytes = palette.buffer_bytes(window.width);
    return make_rows(window.size(), layout, bytes,
                     [=, this, palette = std::move(palette)](int y, uint8_t* buffer) {
                       return palette.expand(row(window.top + y), window.left, window.width,
                                             buffer);
                     });
  }

  template <class Pixel>
  Rows masked_rows(Rect window, const Masks& masks) const {
    const std::array fields = {Field(masks[0]), Field(masks[1]), Field(masks[2]), Field(masks[3])};
    return make_rows(window.size(), masks[3] != 0 ? kRgba : kRgbx, kRgba.bytes(window.width),
                     [=, this](int y, uint8_t* __restrict buffer) {
                       const uint8_t* input = row(window.top + y) + window.left * sizeof(Pixel);
                       for (size_t x = 0; std::cmp_less(x, window.width); ++x) {
                         Pixel pixel = 0;
                         std::memcpy(&pixel, input + x * sizeof(Pixel), sizeof(Pixel));
                         for (size_t c = 0; c < 4; ++c) buffer[4 * x + c] = fields[c](pixel);
                       }
                       return buffer;
                     });
  }

  Rows decode(Rect window, int /*reduction*/) override {
    if (bits_ <= 8) return indexed_rows(window);
    const Masks channels = masks();
    if (bits_ == 16) return masked_rows<uint16_t>(window, channels);
    const auto byte = [&](size_t c) { return std::countr_zero(channels[c]) / 8; };
    const auto is_whole_byte = [&](size_t c) {
      return channels[c] != 0 && channels[c] == 0xFFU << 8 * byte(c);
    };
    if (!is_whole_byte(0) || !is_whole_byte(1) || !is_whole_byte(2) ||
        (channels[3] != 0 && !is_whole_byte(3))) {
      return masked_rows<uint32_t>(window, channels);
    }
    const PixelLayout layout{.samples = bits_ / 8,
                             .rgb = {byte(0), byte(1), byte(2)},
                             .alpha = channels[3] != 0 ? byte(3) : -1};
    const auto view = PixelView::of(row(0), pixels_.data() + pixels_.size(), header_.size,
                                    bottom_up_ ? -stride_ : stride_, layout);
    return view_rows({view.window(window)});
  }

  SharedBytes file_;
  ByteReader bmp_;
  uint32_t header_bytes_ = 0;
  uint32_t compression_ = kNone;
  int bits_ = 0;
  bool bottom_up_ = true;
  int64_t stride_ = 0;
  std::span<const uint8_t> pixels_;
  Buffer expanded_;
};

}  // namespace

std::unique_ptr<Decoder> open_bmp(SharedBytes file, const Limits& limits) {
  return std::make_unique<BmpDecoder>(std::move(file), limits);
}

}  // namespace inferry
