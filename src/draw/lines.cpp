#include "draw/answers.hpp"
#include "draw/style.hpp"

namespace inferry::drawing {
namespace {

// The print shows through faintly, but not so much that it blurs what was read.
constexpr double kPaperOpacity = 0.94;
constexpr double kSmallestText = 5;
constexpr double kLargestText = 1000;

Point middle_of(Point a, Point b) { return {(a.x + b.x) / 2, (a.y + b.y) / 2}; }

/// The rectangle that a line's text fills. It runs downward in a tall, narrow line.
Slab slab_of(std::span<const Point, 4> corners) {
  Slab across =
      Slab::between(middle_of(corners[0], corners[3]), middle_of(corners[1], corners[2]), 0);
  Slab down =
      Slab::between(middle_of(corners[0], corners[1]), middle_of(corners[3], corners[2]), 0);
  across.thickness = down.length;
  down.thickness = across.length;
  return down.length >= 2 * across.length ? down : across;
}

/// The largest text that fits the slab, and the picture.
Lettering fitted(std::string_view text, const Slab& slab, Size picture) {
  constexpr int kTrialSize = 20;
  const double room = std::min(0.97 * slab.length, std::hypot(picture.width, picture.height));
  const int trial_width = std::max(1, Lettering(text, kTrialSize, INT32_MAX).width());
  const double size = std::min(0.88 * slab.thickness, room * kTrialSize / trial_width);
  return {text, static_cast<int>(std::clamp(size, kSmallestText, kLargestText)),
          static_cast<int>(room) + 1};
}

}  // namespace

void draw_lines(const Canvas& canvas, std::span<const TextLine> lines) {
  const int line_width = (Style(canvas.size(), lines.size()).line + 1) / 2;
  // Neighbours overlap, so all paper goes under all text.
  std::vector<std::pair<Slab, Lettering>> texts;
  for (const TextLine& line : lines) {
    if (line.polygon.size() != 4) continue;
    const Slab slab = slab_of(std::span(line.polygon).first<4>());
    if (!std::isfinite(slab.length + slab.thickness)) continue;
    texts.emplace_back(slab, fitted(line.text, slab, canvas.size()));
    if (texts.back().second.width() > 0) canvas.fill(slab, kWhite, kPaperOpacity);
  }
  for (const TextLine& line : lines) canvas.outline(line.polygon, line_width, class_color(0));
  for (const auto& [slab, text] : texts) {
    // On whole pixels, level text stays sharp.
    const Point left{std::round(slab.center.x - slab.along.x * text.width() / 2),
                     std::round(slab.center.y - slab.along.y * text.width() / 2)};
    canvas.write(text, left, kDark, slab.along);
  }
}

}  // namespace inferry::drawing
