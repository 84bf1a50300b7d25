#include "draw/legend.hpp"

namespace inferry::drawing {
namespace {

constexpr double kPanelOpacity = 0.78;
constexpr Color kFaintInk = {196, 202, 212};

}  // namespace

void draw_legend(const Canvas& canvas, const Style& style, std::span<const LegendRow> rows) {
  const Size picture = canvas.size();
  // A small picture has no room to spare for a margin, and a large one should stay in view.
  const bool is_small = picture.width < 16 * style.text || picture.height < 4 * style.row;
  const int margin = is_small ? 0 : 2 * style.gap;
  const int pad = is_small ? style.gap / 2 : 2 * style.gap;
  const int swatch = is_small ? 0 : style.text + style.gap;
  const int fitting = std::max(1, (picture.height / 2 - margin - pad) / style.row);
  if (margin + pad + style.row > picture.height) return;
  rows = rows.first(std::min<size_t>(rows.size(), fitting));

  const int room = picture.width - 2 * (margin + pad) - swatch;
  std::vector<Lettering> names;
  std::vector<Lettering> values;
  const auto widest = [](const std::vector<Lettering>& column) {
    int width = 0;
    for (const Lettering& text : column) width = std::max(width, text.width());
    return width;
  };
  // The names matter more, so the values go where there is no room for both.
  const int value_room = room < 8 * style.text ? 0 : room / 2;
  for (const LegendRow& row : rows) values.emplace_back(row.value, style.text, value_room);
  const int value_width = widest(values) > 0 ? widest(values) + 3 * style.gap : 0;
  for (const LegendRow& row : rows)
    names.emplace_back(row.name, style.text, std::min(room - value_width, 18 * style.text));
  if (widest(names) + value_width == 0) return;

  const Rect panel{margin, margin, 2 * pad + swatch + widest(names) + value_width,
                   pad + style.row * static_cast<int>(rows.size())};
  canvas.fill(Slab::of(panel, pad), kDark, kPanelOpacity);
  const double left = panel.left + pad;
  int middle = panel.top + pad / 2 + style.row / 2;
  for (size_t i = 0; i < rows.size(); ++i, middle += style.row) {
    const double y = middle;
    if (swatch > 0) canvas.dot({left + 0.4 * style.text, y}, 0.8 * style.text, rows[i].color);
    canvas.write(names[i], {left + swatch, y}, kWhite);
    canvas.write(values[i], {static_cast<double>(panel.right() - pad - values[i].width()), y},
                 kFaintInk);
  }
}

}  // namespace inferry::drawing
