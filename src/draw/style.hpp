#pragma once

#include <algorithm>
#include <cmath>

#include "inferry/geometry.hpp"

namespace inferry::drawing {

/// Sizes in pixels that look alike on any picture once it is fitted to a screen.
struct Style {
  /// A crowd of things gets smaller marks.
  Style(Size picture, size_t things) {
    constexpr int kSmallestText = 10;
    const double crowding = std::clamp(1.1 - static_cast<double>(things) / 100, 0.7, 1.0);
    // A long strip is seen a part at a time.
    const double side = std::min(std::sqrt(static_cast<double>(picture.area())),
                                 2.0 * std::min(picture.height, picture.width));
    const double unit = crowding * std::pow(side / 550, 0.85);
    text = std::max(kSmallestText, static_cast<int>(std::lround(13 * unit)));
    line = std::max(1, static_cast<int>(std::lround(2.1 * unit)));
    row = 2 * static_cast<int>(std::lround(0.7 * text));
    gap = static_cast<int>(std::lround(0.35 * text));
  }

  int text;
  int line;
  int row;  ///< The height of a label. It is even, so that the text's rows fall on pixels.
  int gap;
};

}  // namespace inferry::drawing
