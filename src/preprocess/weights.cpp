#include "preprocess/weights.hpp"

#include <algorithm>
#include <cmath>
#include <numbers>
#include <numeric>

namespace inferry {
namespace {

constexpr double kPillowCubic = -0.5;
constexpr double kOpencvCubic = -0.75;

double cubic(double x, double a) {
  x = std::abs(x);
  if (x < 1) return ((a + 2) * x - (a + 3)) * x * x + 1;
  return x < 2 ? (((x - 5) * x + 8) * x - 4) * a : 0;
}

double sinc(double x) {
  return x == 0 ? 1 : std::sin(x * std::numbers::pi) / (x * std::numbers::pi);
}

double lanczos(double x, double lobes) {
  return -lobes <= x && x < lobes ? sinc(x) * sinc(x / lobes) : 0;
}

double antialiased_radius(Filter filter) {
  switch (filter) {
    case Filter::bilinear: return 1;
    case Filter::bicubic: return 2;
    case Filter::lanczos: return 3;
    default: return 0.5;
  }
}

double antialiased_weight(Filter filter, double x) {
  switch (filter) {
    case Filter::bilinear: return std::max(1 - std::abs(x), 0.0);
    case Filter::bicubic: return cubic(x, kPillowCubic);
    case Filter::lanczos: return lanczos(x, 3);
    default: return x > -0.5 && x <= 0.5 ? 1 : 0;
  }
}

void normalize(std::vector<double>& weights) {
  const double sum = std::accumulate(weights.begin(), weights.end(), 0.0);
  if (sum == 0) return;
  for (double& weight : weights) weight /= sum;
}

int torch_nearest(Filter filter, const AxisResize& axis, int index, bool is_small) {
  const float step = static_cast<float>(axis.input) / static_cast<float>(axis.output);
  const auto position = static_cast<float>(index);
  if (filter == Filter::nearest) return static_cast<int>(position * step);
  if (is_small) return static_cast<int>((position + 0.5F) * step);
  const float centre = std::max(std::fma(step, position + 0.5F, -0.5F), 0.0F);
  return static_cast<int>(std::floor(centre + 0.5F));
}

}  // namespace

void antialiased_window(Filter filter, const AxisResize& axis, int index, Window& window) {
  const double step = static_cast<double>(axis.input) / axis.output;
  const double stretch = std::max(step, 1.0);
  const double radius = antialiased_radius(filter) * stretch;
  const double center = (index + 0.5) * step;
  const int end = std::min(static_cast<int>(std::floor(center + radius + 0.5)), axis.input);
  window.first = std::max(static_cast<int>(std::floor(center - radius + 0.5)), 0);
  window.weights.clear();
  for (int i = window.first; i < end; ++i) {
    window.weights.push_back(antialiased_weight(filter, (i - center + 0.5) * (1 / stretch)));
  }
  normalize(window.weights);
}

void opencv_window(Filter filter, const AxisResize& axis, int index, Window& window) {
  const double step = 1 / axis.factor;
  const double exact = (index + 0.5) * step - 0.5;
  // OpenCV narrows positions to float32. Its x86 builds leave bicubic to a library that does not.
  const double position = filter == Filter::bicubic ? exact : static_cast<float>(exact);
  window.first = static_cast<int>(std::floor(filter == Filter::area ? index * step : position));
  auto fraction = static_cast<float>(position - window.first);
  if (filter == Filter::area) {
    fraction = static_cast<float>(index + 1 - (window.first + 1) * axis.factor);
    fraction = fraction <= 0 ? 0 : fraction - std::floor(fraction);
  }
  if (filter == Filter::bilinear || filter == Filter::area) {
    window.weights = {1 - fraction, fraction};
    return;
  }
  const int radius = filter == Filter::bicubic ? 2 : 4;
  window.first -= radius - 1;
  window.weights.clear();
  for (int i = 1 - radius; i <= radius; ++i) {
    const double distance = i - double{fraction};
    window.weights.push_back(filter == Filter::bicubic ? cubic(distance, kOpencvCubic)
                                                       : lanczos(distance, radius));
  }
  normalize(window.weights);
}

void area_window(const AxisResize& axis, int index, Window& window) {
  constexpr double kLeastOverlap = 1e-3;
  const double step = 1 / axis.factor;
  const double from = index * step;
  const double to = from + step;
  const double span = std::min(step, axis.input - from);
  const int end = std::min(static_cast<int>(std::floor(to)), axis.input - 1);
  const int begin = std::min(static_cast<int>(std::ceil(from)), end);
  window.first = begin;
  window.weights.clear();
  if (begin - from > kLeastOverlap) {
    --window.first;
    window.weights.push_back((begin - from) / span);
  }
  window.weights.insert(window.weights.end(), end - begin, 1 / span);
  if (to - end > kLeastOverlap) window.weights.push_back(std::min({to - end, 1.0, span}) / span);
}

std::vector<int> nearest_pixels(Filter filter, Library like, const AxisResize& axis, int count,
                                int output_sum) {
  constexpr int kTorchSmallOutput = 128;
  const double step = static_cast<double>(axis.input) / axis.output;
  std::vector<int> pixels(count);
  double pillow_position = step * 0.5;  // Summed, with its drift, as Pillow does.
  for (int i = 0; i < count; ++i) {
    switch (like) {
      case Library::pillow:
      case Library::pillow13: pixels[i] = static_cast<int>(pillow_position); break;
      case Library::opencv: pixels[i] = static_cast<int>(i * (1 / axis.factor)); break;
      case Library::torchvision:
        pixels[i] = torch_nearest(filter, axis, i, output_sum <= kTorchSmallOutput);
        break;
    }
    pixels[i] = std::min(pixels[i], axis.input - 1);
    pillow_position += step;
  }
  return pixels;
}

}  // namespace inferry
