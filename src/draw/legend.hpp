#pragma once

#include <string>

#include "draw/canvas.hpp"
#include "draw/style.hpp"

namespace inferry::drawing {

struct LegendRow {
  Color color;
  std::string name;
  std::string value;
};

/// A panel at the top left, with as many of the rows as fit.
void draw_legend(const Canvas& canvas, const Style& style, std::span<const LegendRow> rows);

}  // namespace inferry::drawing
