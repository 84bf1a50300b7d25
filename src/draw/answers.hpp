#pragma once

#include <format>

#include "draw/canvas.hpp"
#include "inferry/result.hpp"

namespace inferry::drawing {

// One for each kind of answer that a picture can show.

void draw_classes(const Canvas& canvas, std::span<const ClassScore> classes);
void draw_objects(const Canvas& canvas, std::span<const Object> objects);
void draw_segments(const Canvas& canvas, std::span<const Segment> segments);
void draw_map(const Canvas& canvas, const Tensor& map);
void draw_lines(const Canvas& canvas, std::span<const TextLine> lines);

inline std::string score_text(float score) { return std::format("{:.2f}", score); }

}  // namespace inferry::drawing
