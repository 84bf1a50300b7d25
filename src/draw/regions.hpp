#pragma once

#include "draw/canvas.hpp"
#include "inferry/mask.hpp"

namespace inferry::drawing {

struct Region {
  const Mask* mask;
  Color color;
};

/// Tints and outlines masks, the smaller over the larger, in one pass over the picture.
void draw_regions(const Canvas& canvas, std::vector<Region> regions, int line_width);

}  // namespace inferry::drawing
