#pragma once

#include <string>

#include "core/protobuf.hpp"

namespace inferry {

/// The program with the height and width of its picture inputs left open. Paddle takes them as
/// hints, and PP-OCR's own models rely on that. Reshaping after OpenVINO has read the file would
/// not do: it fits pooling windows to the stated size, and then gives other answers.
std::string with_any_picture_size(protobuf::Message program);

}  // namespace inferry
