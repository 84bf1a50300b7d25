#pragma once

#include <string_view>

#include "inferry/tensor.hpp"

namespace inferry::drawing {

/// One line of text, ready to stamp. It is empty if there is no font, or no room for a letter.
class Lettering {
 public:
  /// `size` is the em in pixels. Text wider than `max_width` ends in an ellipsis.
  Lettering(std::string_view text, int size, int max_width);

  int width() const { return ink_.rank() == 2 ? static_cast<int>(ink_.shape()[1]) : 0; }
  /// uint8 of shape [2 * size, width].
  const Tensor& ink() const { return ink_; }

 private:
  Tensor ink_;
};

}  // namespace inferry::drawing
