#pragma once

// Which pixels a tile needs at each stage. The host sizes the tiles with the same functions.

#include "kernels/team.hpp"

namespace inferry::kernels {

INFERRY_KERNEL bool is_empty(Rect area) { return area.width <= 0 || area.height <= 0; }

/// The part of the stage's input that it reads for `area` of its output.
INFERRY_KERNEL Rect input_area(const Stage& stage, const int32_t* tables, Rect area) {
  if (is_empty(area) || stage.kind == Stage::Kind::grey) return area;
  const Size size = stage.input;
  if (stage.kind == Stage::Kind::warp) return {0, 0, size.width, size.height};
  if (stage.kind == Stage::Kind::border) {
    const int left = area.left - stage.content.left;
    const int top = area.top - stage.content.top;
    return {std::max(left, 0), std::max(top, 0),
            std::min(left + area.width, size.width) - std::max(left, 0),
            std::min(top + area.height, size.height) - std::max(top, 0)};
  }
  const auto widen = [&](int& start, int& count, int inputs) {
    const int32_t* first = tables + stage.pass.table;
    const int last = clamped(first[start + count - 1] + stage.pass.taps - 1, 0, inputs - 1);
    start = clamped(first[start], 0, inputs - 1);
    count = last + 1 - start;
  };
  if (stage.kind == Stage::Kind::across) {
    widen(area.left, area.width, size.width);
  } else {
    widen(area.top, area.height, size.height);
  }
  return area;
}

/// The part of stage `index`'s output that `tile` of the last stage's is made from.
INFERRY_KERNEL Rect output_area(const Program& program, int index, Rect tile) {
  for (int later = program.stage_count - 1; later > index; --later)
    tile = input_area(program.stages[later], program.tables, tile);
  return tile;
}

INFERRY_KERNEL Rect tile_area(const Program& program, int tile) {
  const int left = tile % program.tiles_across * program.tile.width;
  const int top = tile / program.tiles_across * program.tile.height;
  return {left, top, std::min(program.tile.width, program.content.width - left),
          std::min(program.tile.height, program.content.height - top)};
}

}  // namespace inferry::kernels
