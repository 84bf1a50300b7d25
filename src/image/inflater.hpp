#pragma once

#include <libdeflate.h>

#include <memory>
#include <optional>

namespace inferry {

struct Inflated {
  size_t bytes_read = 0;
  size_t bytes_written = 0;
};

/// Empty if the zlib stream is damaged or does not fit.
inline std::optional<Inflated> inflate_whole(const void* stream, size_t size, void* output,
                                             size_t capacity) {
  const std::unique_ptr<libdeflate_decompressor, decltype(&libdeflate_free_decompressor)> inflater(
      libdeflate_alloc_decompressor(), libdeflate_free_decompressor);
  if (!inflater) throw std::bad_alloc();
  Inflated sizes;
  if (libdeflate_zlib_decompress_ex(inflater.get(), stream, size, output, capacity,
                                    &sizes.bytes_read,
                                    &sizes.bytes_written) != LIBDEFLATE_SUCCESS) {
    return std::nullopt;
  }
  return sizes;
}

}  // namespace inferry
