#include "image/png_chunks.hpp"

#include <libdeflate.h>

#include <charconv>
#include <string>

#include "core/byte_reader.hpp"
#include "image/decoder.hpp"
#include "image/inflater.hpp"

namespace inferry {
namespace {

using namespace std::string_view_literals;

constexpr size_t kMaxMetadataBytes = size_t{1} << 20;

std::string inflate_text(std::string_view compressed) {
  std::string text(kMaxMetadataBytes, '\0');
  const auto sizes = inflate_whole(compressed.data(), compressed.size(), text.data(), text.size());
  text.resize(sizes ? sizes->bytes_written : 0);
  return text;
}

std::string_view after(std::string_view text, char separator, int count = 1) {
  for (; count > 0; --count) {
    const size_t found = text.find(separator);
    text = found == std::string_view::npos ? "" : text.substr(found + 1);
  }
  return text;
}

/// The text of a whole tEXt, zTXt or iTXt chunk, type first.
std::string chunk_text(std::string_view chunk) {
  const std::string_view body = after(chunk, '\0');
  if (chunk.starts_with("tEXt") || body.size() < 2) return std::string(body);
  if (chunk.starts_with("zTXt")) return inflate_text(body.substr(1));
  const std::string_view text = after(body.substr(2), '\0', 2);
  return body[0] == 0 ? std::string(text) : inflate_text(text);
}

/// ImageMagick stores EXIF as three lines of heading and then hexadecimal digits.
std::vector<uint8_t> from_raw_profile(std::string_view profile) {
  std::string digits(after(profile, '\n', 3));
  std::erase(digits, '\n');
  std::vector<uint8_t> bytes(digits.size() / 2);
  for (size_t i = 0; i < bytes.size(); ++i) {
    std::from_chars(digits.data() + 2 * i, digits.data() + 2 * i + 2, bytes[i], 16);
  }
  return bytes;
}

}  // namespace

PngChunks::PngChunks(std::span<const uint8_t> file) {
  const ByteReader png{file, std::endian::big};
  std::span<const uint8_t> exif;
  std::string_view profile_chunk;
  std::string_view xmp_chunk;
  for (uint64_t offset = 8;;) {
    const uint64_t length = png.u32(offset);
    if (!png.holds(offset, length + 12)) fail_cut_off("PNG");
    const std::string_view chunk = png.text(offset + 4, length + 4);
    const std::string_view type = chunk.substr(0, 4);
    if (type == "IEND") break;
    if (type == "IDAT" || type == "IHDR" || type == "PLTE" || type == "tRNS") {
      if (libdeflate_crc32(0, chunk.data(), chunk.size()) != png.u32(offset + 8 + length)) {
        fail_damaged("PNG", "the checksum of its " + std::string(type) + " chunk is wrong");
      }
      if (type == "IDAT") {
        compressed.push_back(png.span(offset + 8, length));
      } else if (compressed.empty()) {
        description.push_back(png.span(offset, length + 12));
      }
    } else if (type == "eXIf") {
      exif = png.span(offset + 8, length);
    } else if (type == "tEXt" || type == "zTXt" || type == "iTXt") {
      if (chunk.substr(4).starts_with("Raw profile type exif\0"sv)) profile_chunk = chunk;
      if (chunk.substr(4).starts_with("XML:com.adobe.xmp\0"sv)) xmp_chunk = chunk;
    }
    offset += length + 12;
  }
  const std::vector<uint8_t> profile = from_raw_profile(chunk_text(profile_chunk));
  orientation = read_orientation(exif.empty() ? std::span(profile) : exif, chunk_text(xmp_chunk));
}

}  // namespace inferry
