#pragma once

// Which input pixels each library's filters read for one output pixel, and with what weights.

#include <vector>

#include "inferry/steps.hpp"

namespace inferry {

/// One axis of a resize.
struct AxisResize {
  int input = 0;
  int output = 0;
  double factor = 1;  ///< Output pixels per input pixel.
};

struct Window {
  int first = 0;  ///< May lie outside the picture, as may the last.
  std::vector<double> weights;
};

/// Pillow's and torchvision's antialiased filters: cut to the picture, and summing to one.
void antialiased_window(Filter filter, const AxisResize& axis, int index, Window& window);

/// OpenCV's filters of two, four or eight taps. `area` is its variant of bilinear for enlarging.
void opencv_window(Filter filter, const AxisResize& axis, int index, Window& window);

/// OpenCV's area filter, shrinking.
void area_window(const AxisResize& axis, int index, Window& window);

/// The pixel that each of the first `count` outputs takes. `output_sum` is the output's height plus
/// its width, by which torch chooses between two formulas.
std::vector<int> nearest_pixels(Filter filter, Library like, const AxisResize& axis, int count,
                                int output_sum);

}  // namespace inferry
