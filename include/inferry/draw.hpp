#pragma once

#include <filesystem>
#include <vector>

#include "inferry/picture.hpp"
#include "inferry/result.hpp"

namespace inferry {

/// A copy of the upright picture with the result drawn on it: [height, width, 3] uint8 RGB. Throws
/// a failed result's error, and for a picture of another size. Threads may call it at once.
INFERRY_API Tensor draw(const Result& result, const Picture& picture);

/// The contents of a file, for [height, width, 3] uint8 RGB with any strides.
INFERRY_API std::vector<uint8_t> encode_png(const Tensor& pixels);
INFERRY_API std::vector<uint8_t> encode_jpeg(const Tensor& pixels);

/// What `save` does where there is a file already.
enum class Existing { refuse, replace };

/// Writes a PNG or a JPEG, as the extension says.
INFERRY_API void save(const Tensor& pixels, const std::filesystem::path& file,
                      Existing existing = Existing::refuse);

}  // namespace inferry
