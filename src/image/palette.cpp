#include "image/palette.hpp"

#include <algorithm>
#include <cstring>
#include <vector>

namespace inferry {
namespace {

template <size_t kEntryBytes>
void look_up(const uint8_t* table, std::span<const uint8_t> bytes, uint8_t* __restrict output) {
  for (const uint8_t byte : bytes) {
    std::memcpy(output, table + byte * kEntryBytes, kEntryBytes);
    output += kEntryBytes;
  }
}

}  // namespace

Palette::Palette(int bits, std::span<const Color> colors) : per_byte_(8 / bits) {
  std::array<Color, 256> all{};
  all.fill({0, 0, 0, 255});
  std::copy_n(colors.begin(), std::min(colors.size(), all.size()), all.begin());

  const auto is_grey = [](const Color& color) {
    return color[0] == color[1] && color[1] == color[2];
  };
  layout_ = std::ranges::all_of(all, is_grey) ? kGrey : kRgbx;
  if (std::ranges::any_of(all, [](const Color& color) { return color[3] != 255; })) layout_ = kRgba;
  table_ = Buffer(layout_.bytes(256 * per_byte_));
  uint8_t* entry = table_.data();
  for (unsigned byte = 0; byte < 256; ++byte) {
    for (int shift = 8 - bits; shift >= 0; shift -= bits) {
      entry = std::copy_n(all[byte >> shift & ((1U << bits) - 1)].begin(), layout_.samples, entry);
    }
  }
}

Palette Palette::grey_ramp(int bits, bool inverted, int transparent_level) {
  const int highest = (1 << bits) - 1;
  std::vector<Color> colors;
  for (int level = 0; level <= highest; ++level) {
    const auto grey = static_cast<uint8_t>((inverted ? highest - level : level) * 255 / highest);
    colors.push_back(
        {grey, grey, grey, static_cast<uint8_t>(level == transparent_level ? 0 : 255)});
  }
  return {bits, colors};
}

const uint8_t* Palette::expand(const uint8_t* indices, int left, int width, uint8_t* buffer) const {
  const std::span bytes(indices + left / per_byte_,
                        indices + (left + width + per_byte_ - 1) / per_byte_);
  switch (layout_.bytes(per_byte_)) {
    case 1: look_up<1>(table_.data(), bytes, buffer); break;
    case 2: look_up<2>(table_.data(), bytes, buffer); break;
    case 4: look_up<4>(table_.data(), bytes, buffer); break;
    case 8: look_up<8>(table_.data(), bytes, buffer); break;
    case 16: look_up<16>(table_.data(), bytes, buffer); break;
    default: look_up<32>(table_.data(), bytes, buffer); break;
  }
  return buffer + layout_.bytes(left % per_byte_);
}

}  // namespace inferry
