#pragma once

#include <vector>

#include "image/orientation.hpp"

namespace inferry {

/// An index of a PNG file. libpng would reach metadata that follows the pixels only after decoding
/// them, and the Plan needs the orientation first.
struct PngChunks {
  /// Throws if the file is cut off, or if a chunk that holds pixels fails its checksum.
  explicit PngChunks(std::span<const uint8_t> file);

  std::vector<std::span<const uint8_t>> description;  ///< IHDR, PLTE and tRNS, framing included.
  std::vector<std::span<const uint8_t>> compressed;   ///< The contents of each IDAT.
  Orientation orientation;
};

}  // namespace inferry
