#pragma once

#include <string_view>

#include "inferry/tensor.hpp"

/// The plug-in's one entry. Sets `ink` to one line of text as uint8 of shape [2 * size, width], in
/// which the middle of a capital is halfway down. Text wider than `max_width` ends in an ellipsis.
/// It leaves `ink` alone if there is no font or nothing to show. Threads may call it at once.
extern "C" INFERRY_API void inferry_render_text(std::string_view text, int size, int max_width,
                                                inferry::Tensor& ink);
