#include "draw/text/render.hpp"

#include <hb-raster.h>

#include <cmath>
#include <mutex>
#include <string>

#include "draw/text/runs.hpp"

namespace inferry::text {
namespace {

constexpr size_t kMaxLetters = 500;
constexpr double kCapitalHeight = 0.73;

/// Bytes that are not UTF-8 become U+FFFD, and control characters become spaces.
std::u32string letters_of(std::string_view text) {
  text = text.substr(0, 4 * kMaxLetters);
  const auto buffer = own(hb_buffer_create(), hb_buffer_destroy);
  hb_buffer_add_utf8(buffer.get(), text.data(), static_cast<int>(text.size()), 0, -1);
  unsigned count = 0;
  const hb_glyph_info_t* items = hb_buffer_get_glyph_infos(buffer.get(), &count);
  std::u32string letters;
  for (const hb_glyph_info_t& item : std::span(items, std::min<size_t>(count, kMaxLetters))) {
    const bool is_control = category_of(item.codepoint) == HB_UNICODE_GENERAL_CATEGORY_CONTROL;
    letters += is_control ? U' ' : item.codepoint;
  }
  return letters;
}

struct Glyph {
  hb_font_t* font;
  hb_codepoint_t id;
  double x;
  double y;
};

/// In the fonts' units, with y upward.
struct Line {
  std::vector<Glyph> glyphs;
  double width = 0;
};

Line shape(std::u32string_view letters, Fonts& fonts, hb_font_t* last_resort) {
  Line line;
  const std::vector<hb_codepoint_t> codes(letters.begin(), letters.end());
  for (const Run& run : runs_of(letters, fonts, last_resort)) {
    const auto buffer = own(hb_buffer_create(), hb_buffer_destroy);
    hb_buffer_add_codepoints(buffer.get(), codes.data(), static_cast<int>(codes.size()),
                             static_cast<unsigned>(run.start), static_cast<int>(run.length));
    hb_buffer_set_script(buffer.get(), run.script);
    hb_buffer_set_direction(buffer.get(), run.level % 2 == 1 ? HB_DIRECTION_RTL : HB_DIRECTION_LTR);
    hb_shape(run.font, buffer.get(), nullptr, 0);
    unsigned count = 0;
    const hb_glyph_info_t* glyphs = hb_buffer_get_glyph_infos(buffer.get(), &count);
    const hb_glyph_position_t* places = hb_buffer_get_glyph_positions(buffer.get(), nullptr);
    for (unsigned i = 0; i < count; ++i) {
      line.glyphs.push_back({run.font, glyphs[i].codepoint, line.width + places[i].x_offset,
                             static_cast<double>(places[i].y_offset)});
      line.width += places[i].x_advance;
    }
  }
  return line;
}

/// Empty if not even one letter fits.
Line shape_within(std::u32string letters, double max_width, Fonts& fonts) {
  hb_font_t* last_resort = fonts.covering({});
  if (last_resort == nullptr) return {};
  Line line = shape(letters, fonts, last_resort);
  while (line.width > max_width) {
    const auto fitting = static_cast<size_t>(max_width / line.width * letters.size());
    letters.resize(std::min(fitting, letters.size() - 1));
    if (letters.empty()) return {};
    line = shape(letters + U'…', fonts, last_resort);
  }
  return line;
}

Tensor rasterize(const Line& line, int size) {
  const double scale = static_cast<double>(size) / Fonts::kUnits;
  const auto width = static_cast<unsigned>(std::ceil(line.width * scale));
  const hb_raster_extents_t extents{0, 0, width, 2U * size, width};
  const double baseline = std::round(size * (1 - kCapitalHeight / 2));
  const auto pen = own(hb_raster_draw_create_or_fail(), hb_raster_draw_destroy);
  hb_raster_draw_set_extents(pen.get(), &extents);
  for (const Glyph& glyph : line.glyphs) {
    hb_raster_draw_set_transform(pen.get(), scale, 0, 0, scale, glyph.x * scale,
                                 baseline + glyph.y * scale);
    hb_raster_draw_glyph(pen.get(), glyph.font, glyph.id);
  }
  const auto image = own(hb_raster_draw_render(pen.get()), hb_raster_image_destroy);
  hb_raster_extents_t made{};
  hb_raster_image_get_extents(image.get(), &made);
  auto* bottom_up = const_cast<uint8_t*>(hb_raster_image_get_buffer(image.get()));
  return Tensor::borrow(bottom_up, {made.height, made.width}, DType::uint8,
                        {.strides = {made.stride, 1}})
      .flip(0)
      .clone();
}

}  // namespace
}  // namespace inferry::text

void inferry_render_text(std::string_view text, int size, int max_width, inferry::Tensor& ink) {
  using namespace inferry::text;
  if (size < 1 || max_width < 1) return;
  static std::mutex mutex;
  const std::scoped_lock lock(mutex);
  // Never freed, since a thread may still draw while the process exits.
  static Fonts& fonts = *new Fonts();
  const Line line =
      shape_within(letters_of(text), static_cast<double>(max_width) * Fonts::kUnits / size, fonts);
  if (line.width > 0) ink = rasterize(line, size);
}
