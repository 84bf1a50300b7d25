#pragma once

#include "inferry/picture.hpp"

namespace inferry {

/// As `decode`, but a picture with transparency is laid over black if more of it shows there.
Tensor decode_with_contrast(const Picture& picture, const Limits& limits);

}  // namespace inferry
