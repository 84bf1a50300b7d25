// Stands in for the decoders of files, whose libraries the cross compiler lacks.

#include "core/fail.hpp"
#include "image/decoder.hpp"

#define INFERRY_LEFT_OUT(name)                                                    \
  std::unique_ptr<Decoder> name(SharedBytes /*file*/, const Limits& /*limits*/) { \
    fail(ErrorCode::unsupported, #name " is left out of this build");             \
  }

namespace inferry {

INFERRY_LEFT_OUT(open_jpeg)
INFERRY_LEFT_OUT(open_png)
INFERRY_LEFT_OUT(open_webp)
INFERRY_LEFT_OUT(open_tiff)
INFERRY_LEFT_OUT(open_gif)
INFERRY_LEFT_OUT(open_bmp)
INFERRY_LEFT_OUT(open_avif)
INFERRY_LEFT_OUT(open_heic)

}  // namespace inferry
