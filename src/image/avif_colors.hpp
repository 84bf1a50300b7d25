#pragma once

#include <avif/avif.h>

#include "image/rows.hpp"

namespace inferry {

/// Converts an 8-bit picture to RGB with libyuv's arithmetic, as Pillow and browsers do, or gives
/// null for any other kind. A libavif built without libyuv would round differently, and take
/// longer.
Rows avif_rows(const avifImage& image, Rect window);

}  // namespace inferry
