#include "draw/tags.hpp"

#include <optional>

namespace inferry::drawing {
namespace {

bool overlap(Rect a, Rect b) {
  return a.left < b.right() && b.left < a.right() && a.top < b.bottom() && b.top < a.bottom();
}

/// The first free place at a corner of the subject, outside it or inside.
std::optional<Rect> place_for(Size tag, Rect subject, Size picture, const Style& style,
                              std::span<const Rect> taken) {
  if (tag.width > picture.width || tag.height > picture.height) return std::nullopt;
  const int above = subject.top - tag.height + style.line;
  const int below = subject.bottom() - style.line;
  for (const int top : {above, above + tag.height, below, below - tag.height}) {
    for (const int left : {subject.left, subject.right() - tag.width}) {
      const Rect place{std::clamp(left, 0, picture.width - tag.width),
                       std::clamp(top, 0, picture.height - tag.height), tag.width, tag.height};
      if (std::ranges::none_of(taken, [&](Rect other) { return overlap(place, other); }))
        return place;
    }
  }
  return std::nullopt;
}

/// From the last word back, so that the names share the room that the scores leave.
std::vector<Lettering> letter(const Tag& tag, const Style& style, int room) {
  const int longest = 22 * style.text;
  std::vector<Lettering> words;
  for (size_t left = tag.words.size(); left > 0; --left) {
    const int share = words.empty() ? room : room / static_cast<int>((left + 1) / 2);
    Lettering word(tag.words[left - 1], style.text, std::min(share, longest));
    if (word.width() == 0) continue;
    room -= word.width() + style.gap;
    words.insert(words.begin(), std::move(word));
  }
  return words;
}

}  // namespace

void draw_tags(const Canvas& canvas, const Style& style, std::span<const Tag> tags) {
  std::vector<Rect> taken;
  for (const Tag& tag : tags) {
    const auto place_of_width = [&](int width) {
      return place_for({style.row, width}, tag.subject, canvas.size(), style, taken);
    };
    // In a crowd, most tags are ruled out here, before their text costs anything.
    if (!place_of_width(2 * style.text)) continue;
    const auto words = letter(tag, style, canvas.size().width - 2 * style.gap);
    if (words.empty()) continue;
    int width = style.gap;
    for (const Lettering& word : words) width += word.width() + style.gap;
    const auto place = place_of_width(width);
    if (!place) continue;
    taken.push_back(*place);

    canvas.fill(Slab::of(*place, 0.2 * style.text), tag.color);
    Point pen{static_cast<double>(place->left + style.gap), place->top + style.row / 2.0};
    for (const Lettering& word : words) {
      canvas.write(word, pen, ink_on(tag.color));
      pen.x += word.width() + style.gap;
    }
  }
}

}  // namespace inferry::drawing
