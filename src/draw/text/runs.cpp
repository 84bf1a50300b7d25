#include "draw/text/runs.hpp"

#include <algorithm>

#include "draw/text/directions.hpp"

namespace inferry::text {
namespace {

/// Spaces, digits and signs stay with the script before them.
std::vector<Run> split_by_script(std::u32string_view line) {
  const std::vector<int> levels = levels_of(line);
  std::vector<Run> runs;
  for (size_t i = 0; i < line.size(); ++i) {
    const hb_script_t script = is_attached(line[i]) ? HB_SCRIPT_COMMON : script_of(line[i]);
    const auto differs = [&](const Run& run) {
      return script != HB_SCRIPT_COMMON && run.script != HB_SCRIPT_COMMON && script != run.script;
    };
    if (runs.empty() || runs.back().level != levels[i] || differs(runs.back()))
      runs.push_back({.start = i, .level = levels[i]});
    if (script != HB_SCRIPT_COMMON) runs.back().script = script;
    ++runs.back().length;
  }
  return runs;
}

void put_in_visual_order(std::vector<Run>& runs) {
  for (const int level : {2, 1}) {
    const auto is_within = [&](const Run& run) { return run.level >= level; };
    for (auto end = runs.begin(); end != runs.end();) {
      const auto first = std::find_if(end, runs.end(), is_within);
      end = std::find_if_not(first, runs.end(), is_within);
      std::reverse(first, end);
    }
  }
}

}  // namespace

std::vector<Run> runs_of(std::u32string_view line, Fonts& fonts, hb_font_t* last_resort) {
  std::vector<Run> runs;
  for (const Run& whole : split_by_script(line)) {
    // Letters join only within one font, so one for the whole run comes first.
    hb_font_t* const common = fonts.covering(line.substr(whole.start, whole.length));
    for (size_t i = whole.start; i < whole.start + whole.length; ++i) {
      const bool is_first = i == whole.start;
      if (is_first || (common == nullptr && !is_attached(line[i]))) {
        hb_font_t* font = common != nullptr ? common : fonts.covering(line.substr(i, 1));
        if (font == nullptr) font = last_resort;
        if (is_first || font != runs.back().font)
          runs.push_back({i, 0, whole.level, whole.script, font});
      }
      ++runs.back().length;
    }
  }
  put_in_visual_order(runs);
  return runs;
}

}  // namespace inferry::text
