#include "draw/color.hpp"

#include <algorithm>
#include <cmath>
#include <numbers>

namespace inferry::drawing {
namespace {

/// From Oklab, in which equal steps look equal. What a screen cannot show is clipped.
Color from_oklab(double lightness, double a, double b) {
  const double l = std::pow(lightness + 0.3963 * a + 0.2158 * b, 3);
  const double m = std::pow(lightness - 0.1056 * a - 0.0639 * b, 3);
  const double s = std::pow(lightness - 0.0895 * a - 1.2915 * b, 3);
  const auto level = [](double linear) {
    return static_cast<uint8_t>(255 * std::pow(std::clamp(linear, 0.0, 1.0), 1 / 2.2));
  };
  return {level(4.0767 * l - 3.3077 * m + 0.2310 * s), level(-1.2684 * l + 2.6098 * m - 0.3413 * s),
          level(-0.0042 * l - 0.7034 * m + 1.7076 * s)};
}

}  // namespace

Color class_color(int id) {
  // Steps of the golden angle keep any few ids apart. Those that come close differ in lightness.
  constexpr double kFirstTurn = 0.7;
  constexpr double kChroma = 0.2;
  constexpr std::array kLightness = {0.66, 0.84, 0.75, 0.57};
  const auto index = static_cast<unsigned>(id);
  const double hue = 2 * std::numbers::pi * (kFirstTurn + index * (2 - std::numbers::phi));
  return from_oklab(kLightness[(index + index / 8) % kLightness.size()], kChroma * std::cos(hue),
                    kChroma * std::sin(hue));
}

Color ink_on(Color background) {
  const double luma = 0.299 * background[0] + 0.587 * background[1] + 0.114 * background[2];
  return luma > 138 ? kDark : kWhite;
}

const std::array<Color, 256>& ramp() {
  constexpr std::array<Color, 6> kStops = {
      {{14, 8, 48}, {76, 22, 128}, {164, 44, 122}, {232, 92, 72}, {252, 172, 56}, {252, 248, 176}}};
  static const auto colors = [&] {
    std::array<Color, 256> between{};
    for (size_t level = 0; level < between.size(); ++level) {
      const size_t position = level * (kStops.size() - 1);
      between[level] = kStops[position / 256];
      blend(between[level].data(), kStops[position / 256 + 1], static_cast<int>(position % 256));
    }
    return between;
  }();
  return colors;
}

}  // namespace inferry::drawing
