#include "image/png_stream.hpp"

#include <algorithm>

#include "image/inflater.hpp"

namespace inferry {
namespace {

// Larger pictures stream through libpng's own inflater, which holds only a row.
constexpr size_t kMaxInflatedBytes = size_t{256} << 20;
constexpr size_t kStoredBlockBytes = 0xFFFF;
constexpr std::array<uint8_t, 8> kSignature = {0x89, 'P', 'N', 'G', '\r', '\n', 0x1A, '\n'};
constexpr std::array<uint8_t, 4> kNoChecksum{};

uint8_t byte_of(size_t value, int index) { return static_cast<uint8_t>(value >> (8 * index)); }

}  // namespace

PngStream::PngStream(const PngChunks& chunks) {
  pieces_.emplace_back(kSignature);
  pieces_.insert(pieces_.end(), chunks.description.begin(), chunks.description.end());
  add_pixel_chunk({}, {});
}

void PngStream::add_pixels(const PngChunks& chunks, size_t max_bytes) {
  if (max_bytes <= kMaxInflatedBytes && add_inflated(chunks, max_bytes)) return;
  // libpng also decides whether a stream that libdeflate refuses is damaged or only padded.
  for (const auto part : chunks.compressed) add_pixel_chunk({}, part);
}

bool PngStream::add_inflated(const PngChunks& chunks, size_t max_bytes) {
  size_t size = 0;
  for (const auto part : chunks.compressed) size += part.size();
  joined_ = Buffer(size);
  uint8_t* end = joined_.data();
  for (const auto part : chunks.compressed) end = std::ranges::copy(part, end).out;

  inflated_ = Buffer(max_bytes);
  const auto sizes = inflate_whole(joined_.data(), size, inflated_.data(), max_bytes);
  if (!sizes) return false;

  // A zlib stream of stored blocks, with the original's checksum.
  add_pixel_chunk({0x78, 0x01}, {});
  for (size_t offset = 0; offset < sizes->bytes_written; offset += kStoredBlockBytes) {
    const size_t count = std::min(kStoredBlockBytes, sizes->bytes_written - offset);
    add_pixel_chunk(
        {0, byte_of(count, 0), byte_of(count, 1), byte_of(~count, 0), byte_of(~count, 1)},
        {inflated_.data() + offset, count});
  }
  add_pixel_chunk({1, 0, 0, 0xFF, 0xFF}, {joined_.data() + sizes->bytes_read - 4, 4});
  return true;
}

void PngStream::add_pixel_chunk(std::initializer_list<uint8_t> prefix,
                                std::span<const uint8_t> contents) {
  const size_t length = prefix.size() + contents.size();
  auto& heading = framing_.emplace_back();
  heading = {byte_of(length, 3),
             byte_of(length, 2),
             byte_of(length, 1),
             byte_of(length, 0),
             'I',
             'D',
             'A',
             'T'};
  std::ranges::copy(prefix, heading.begin() + 8);
  pieces_.insert(pieces_.end(), {{heading.data(), 8 + prefix.size()}, contents, kNoChecksum});
}

bool PngStream::read(std::span<uint8_t> destination) {
  while (!destination.empty() && !pieces_.empty()) {
    auto& piece = pieces_.front();
    const size_t count = std::min(piece.size(), destination.size());
    std::copy_n(piece.begin(), count, destination.begin());
    piece = piece.subspan(count);
    destination = destination.subspan(count);
    if (piece.empty()) pieces_.pop_front();
  }
  return destination.empty();
}

}  // namespace inferry
