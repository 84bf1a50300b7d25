#pragma once

#include "draw/text/fonts.hpp"

namespace inferry::text {

/// Part of a line with one direction, script and font.
struct Run {
  size_t start = 0;
  size_t length = 0;
  int level = 0;
  hb_script_t script = HB_SCRIPT_COMMON;
  hb_font_t* font = nullptr;
};

/// From left to right. A letter that no font has gets `last_resort`.
std::vector<Run> runs_of(std::u32string_view line, Fonts& fonts, hb_font_t* last_resort);

}  // namespace inferry::text
