#include "core/words.hpp"
#include "draw/answers.hpp"
#include "draw/legend.hpp"
#include "draw/regions.hpp"

namespace inferry::drawing {
namespace {

/// Class 0 is a wall or a road in some models, so it counts only if it has no name.
bool is_background(const Segment& segment) {
  const std::string name = lowercase(segment.label);
  return name == "background" || name == "_background_" || name == "__background__" ||
         (segment.id == 0 && name == "0");
}

}  // namespace

void draw_classes(const Canvas& canvas, std::span<const ClassScore> classes) {
  std::vector<LegendRow> rows;
  for (const ClassScore& entry : classes)
    rows.push_back({class_color(entry.id), entry.label, score_text(entry.score)});
  draw_legend(canvas, Style(canvas.size(), 0), rows);
}

void draw_segments(const Canvas& canvas, std::span<const Segment> segments) {
  std::multimap<int64_t, const Segment*, std::greater<>> by_area;
  for (const Segment& segment : segments) {
    if (!is_background(segment)) by_area.emplace(segment.mask.area(), &segment);
  }
  std::vector<Region> regions;
  std::vector<LegendRow> rows;
  for (const auto& [area, segment] : by_area) {
    const double percent = 100.0 * static_cast<double>(area) / canvas.size().area();
    regions.push_back({&segment->mask, class_color(segment->id)});
    rows.push_back({class_color(segment->id), segment->label,
                    percent < 1 ? "<1%" : std::format("{:.0f}%", percent)});
  }
  const Style style(canvas.size(), rows.size());
  draw_regions(canvas, std::move(regions), style.line);
  draw_legend(canvas, style, rows);
}

}  // namespace inferry::drawing
