#include "core/fail.hpp"
#include "draw/answers.hpp"
#include "draw/legend.hpp"

namespace inferry::drawing {
namespace {

// Of 256. A trace of the picture shows what the values belong to.
constexpr int kMapWeight = 208;

}  // namespace

void draw_map(const Canvas& canvas, const Tensor& map) {
  const Size size = canvas.size();
  if (map.shape() != Shape{size.height, size.width}) {
    fail(ErrorCode::invalid_argument, "the map has the shape {}, but the picture is {} x {}",
         to_string(map.shape()), size.width, size.height);
  }
  const Tensor dense = map.cast(DType::float32).contiguous();
  const auto values = dense.values<const float>();
  float low = HUGE_VALF;
  float high = -HUGE_VALF;
  for (const float value : values) {
    if (!std::isfinite(value)) continue;
    low = std::min(low, value);
    high = std::max(high, value);
  }
  if (low > high) return;

  const auto& colors = ramp();
  const double scale = high > low ? 255.5 / (static_cast<double>(high) - low) : 0;
  uint8_t* pixel = canvas.pixel(0, 0);
  for (const float value : values) {
    if (std::isfinite(value))
      blend(pixel, colors[static_cast<int>((value - static_cast<double>(low)) * scale)],
            kMapWeight);
    pixel += 3;
  }

  std::vector<LegendRow> rows;
  for (int quarter = high > low ? 4 : 0; quarter >= 0; --quarter) {
    const double value = std::lerp(low, high, quarter / 4.0);
    rows.push_back({colors[255 * quarter / 4], std::format("{:.4g}", value), {}});
  }
  draw_legend(canvas, Style(size, 0), rows);
}

}  // namespace inferry::drawing
