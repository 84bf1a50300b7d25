#pragma once

#include <bit>
#include <cstdint>
#include <span>
#include <string_view>

namespace inferry {

/// Reads fields of a file. Whatever lies past the end reads as zero or as empty.
struct ByteReader {
  std::span<const uint8_t> bytes;
  std::endian order = std::endian::little;

  bool holds(uint64_t offset, uint64_t count) const {
    return offset <= bytes.size() && count <= bytes.size() - offset;
  }
  std::span<const uint8_t> span(uint64_t offset, uint64_t count) const {
    return holds(offset, count) ? bytes.subspan(offset, count) : std::span<const uint8_t>();
  }
  std::string_view text(uint64_t offset, uint64_t count) const {
    const auto part = span(offset, count);
    return {reinterpret_cast<const char*>(part.data()), part.size()};
  }
  bool matches(uint64_t offset, std::string_view expected) const {
    return text(offset, expected.size()) == expected;
  }
  uint32_t number(uint64_t offset, size_t count) const {
    const auto field = span(offset, count);
    uint32_t value = 0;
    for (size_t i = 0; i < field.size(); ++i) {
      value = value << 8 | field[order == std::endian::big ? i : count - 1 - i];
    }
    return value;
  }
  uint32_t u16(uint64_t offset) const { return number(offset, 2); }
  uint32_t u32(uint64_t offset) const { return number(offset, 4); }
};

inline std::string_view as_text(std::span<const uint8_t> bytes) {
  return ByteReader{bytes}.text(0, bytes.size());
}

}  // namespace inferry
