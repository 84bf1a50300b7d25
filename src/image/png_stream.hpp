#pragma once

#include <array>
#include <deque>

#include "core/buffer.hpp"
#include "image/png_chunks.hpp"

namespace inferry {

/// The bytes that libpng reads: the chunks that matter, and the pixels already inflated by
/// libdeflate, which is over twice as fast as libpng's zlib. Checksums are left zero.
class PngStream {
 public:
  /// Holds all up to the pixels, and the heading of their first chunk.
  explicit PngStream(const PngChunks& chunks);

  /// Adds the pixels, which inflate to at most `max_bytes`.
  void add_pixels(const PngChunks& chunks, size_t max_bytes);

  /// False if the stream ends first.
  bool read(std::span<uint8_t> destination);

 private:
  bool add_inflated(const PngChunks& chunks, size_t max_bytes);
  void add_pixel_chunk(std::initializer_list<uint8_t> prefix, std::span<const uint8_t> contents);

  std::deque<std::span<const uint8_t>> pieces_;
  std::deque<std::array<uint8_t, 20>> framing_;
  Buffer joined_;
  Buffer inflated_;
};

}  // namespace inferry
