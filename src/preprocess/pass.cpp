#include "preprocess/pass.hpp"

#include <algorithm>
#include <cfloat>
#include <cmath>
#include <functional>
#include <span>

#include "core/buffer.hpp"
#include "preprocess/weights.hpp"

namespace inferry {
namespace {

constexpr int kPillowBits = Pass::kSplitShift;
constexpr int kOpencvBits = 11;
constexpr int kFineBits = 14;
constexpr int kShortFractionBits = 6;

/// A stretch of one axis.
struct Span {
  int begin;
  int count;
};

/// Gives the weights of one output, already rounded to what the pass multiplies by.
using WindowOf = std::function<void(int index, Window& window)>;

void drop_zero_ends(Window& window) {
  auto& weights = window.weights;
  while (weights.size() > 1 && weights.back() == 0) weights.pop_back();
  const auto used =
      std::find_if(weights.begin(), weights.end() - 1, [](double weight) { return weight != 0; });
  window.first += static_cast<int>(used - weights.begin());
  weights.erase(weights.begin(), used);
}

/// Moves the weights of pixels outside the picture to its edge pixels.
void fold_edges(Window& window, int size) {
  auto& weights = window.weights;
  for (; window.first < 0 && weights.size() > 1; ++window.first) {
    weights[1] += weights[0];
    weights.erase(weights.begin());
  }
  while (window.first + std::ssize(weights) > size && weights.size() > 1) {
    weights[weights.size() - 2] += weights.back();
    weights.pop_back();
  }
  window.first = std::clamp(window.first, 0, size - 1);
}

void store_weights(Pass& pass, size_t output, int lead, std::span<const double> weights) {
  const bool is_split = pass.arithmetic == Arithmetic::split_bytes;
  for (size_t i = 0; i < weights.size(); ++i) {
    const size_t tap = lead + i;
    if (pass.words.empty()) {
      pass.weights[output * pass.taps + tap] = static_cast<float>(weights[i]);
      continue;
    }
    const auto weight = static_cast<int32_t>(weights[i]);
    const auto half = [&](int32_t value) { return (value & 0xFFFF) << (tap % 2 * 16); };
    int32_t* word = &pass.words[output * pass.words_each() + tap / 2 * (is_split ? 2 : 1)];
    word[0] |= half(is_split ? weight >> 8 : weight);
    if (is_split) word[1] |= half(weight & 0xFF);
  }
}

/// Fills in the table of `pass` for the outputs in `span`, which becomes the inputs that they read.
Pass tabulated(Pass pass, int input_size, Span& span, const WindowOf& window_of) {
  const size_t count = round_up(span.count, Pass::kOutputGroup);
  std::vector<int> begins(count);
  std::vector<size_t> offsets(count + 1);
  std::vector<double> weights;
  Window window;
  int end = 0;
  for (size_t i = 0; i < count; ++i) {
    window_of(span.begin + std::min(static_cast<int>(i), span.count - 1), window);
    if (pass.arithmetic != Arithmetic::from_shorts_linear) fold_edges(window, input_size);
    drop_zero_ends(window);
    begins[i] = window.first;
    weights.insert(weights.end(), window.weights.begin(), window.weights.end());
    offsets[i + 1] = weights.size();
    end = std::max(end, window.first + static_cast<int>(window.weights.size()));
  }
  const auto weights_of = [&](size_t i) {
    return std::span(weights).subspan(offsets[i], offsets[i + 1] - offsets[i]);
  };

  // Rows stream past only once, so no window may start after a later one.
  pass.first = begins;
  for (size_t i = count; i-- > 0;) {
    if (i + 1 < count) pass.first[i] = std::min(pass.first[i], pass.first[i + 1]);
    pass.taps =
        std::max(pass.taps, begins[i] - pass.first[i] + static_cast<int>(weights_of(i).size()));
  }
  if (pass.arithmetic == Arithmetic::to_floats || pass.arithmetic == Arithmetic::from_floats) {
    pass.weights.resize(count * pass.taps);
  } else {
    pass.words.resize(count * pass.words_each());
  }
  pass.outputs = span.count;
  span.begin = std::clamp(pass.first[0], 0, input_size - 1);
  span.count = std::clamp(end, span.begin + 1, input_size) - span.begin;
  for (size_t i = 0; i < count; ++i) {
    const int first = std::min(pass.first[i], end - pass.taps);
    store_weights(pass, i, begins[i] - first, weights_of(i));
    pass.first[i] = first - span.begin;
  }
  return pass;
}

Pass fixed_point(Arithmetic arithmetic, int shift) {
  Pass pass;
  pass.arithmetic = arithmetic;
  pass.shift = shift;
  pass.bias = (1 << shift) / 2;
  return pass;
}

/// torch takes the most bits at which the largest weight of the whole axis fits an int16.
int torch_bits(Filter filter, const AxisResize& axis) {
  double largest = 0;
  Window window;
  for (int i = 0; i < axis.output; ++i) {
    antialiased_window(filter, axis, i, window);
    largest = std::max(largest, std::ranges::max(window.weights));
  }
  int bits = 0;
  while (bits < kPillowBits && std::floor(0.5 + largest * (1 << (bits + 1))) < (1 << 15)) ++bits;
  return bits;
}

class PassBuilder {
 public:
  PassBuilder(const Resize& step, Size input, const Resized& output)
      : step_(step),
        x_{input.width, output.size.width, output.factor.x},
        y_{input.height, output.size.height, output.factor.y} {}

  std::vector<Axis> order() const {
    if (x_.input == x_.output && y_.input == y_.output) return {};
    const bool is_opencv = step_.like == Library::opencv;
    if (is_opencv && !is_nearest()) return {Axis::x, Axis::y};
    if (x_.input == x_.output && x_.factor == 1) return {Axis::y};
    if (y_.input == y_.output && y_.factor == 1) return {Axis::x};
    if (is_height_first()) return {Axis::y, Axis::x};
    return {Axis::x, Axis::y};
  }

  Pass build(Axis along, Span& span) const {
    const AxisResize& axis = along == Axis::x ? x_ : y_;
    if (is_nearest()) return nearest(axis, span);
    if (step_.like != Library::opencv) return antialiased(axis, span);
    if (step_.filter != Filter::area || x_.factor > 1 || y_.factor > 1)
      return opencv(step_.filter, along, axis, span);
    // Halving rounds like bilinear, and gives the same sums.
    if (whole_step(x_) == 2 && whole_step(y_) == 2)
      return opencv(Filter::bilinear, along, axis, span);
    return area(along, axis, span);
  }

 private:
  bool is_nearest() const {
    return step_.filter == Filter::nearest || step_.filter == Filter::nearest_exact;
  }

  bool is_height_first() const {
    if (y_.output >= y_.input) return false;
    if (step_.like == Library::pillow) return y_.input > x_.input * 100;
    return step_.like == Library::pillow13 && y_.input - y_.output > 2 * (x_.input - x_.output);
  }

  /// The number of inputs to an output if it is whole, and otherwise 0.
  static int whole_step(const AxisResize& axis) {
    const double step = std::nearbyint(1 / axis.factor);
    return std::abs(1 / axis.factor - step) < DBL_EPSILON ? static_cast<int>(step) : 0;
  }

  Pass nearest(const AxisResize& axis, Span& span) const {
    const auto pixels = nearest_pixels(step_.filter, step_.like, axis, span.begin + span.count,
                                       x_.output + y_.output);
    return tabulated(fixed_point(Arithmetic::bytes, 0), axis.input, span,
                     [&](int index, Window& window) {
                       window.first = pixels[index];
                       window.weights = {1};
                     });
  }

  Pass antialiased(const AxisResize& axis, Span& span) const {
    const Pass pass = is_pillow(step_.like)
                          ? fixed_point(Arithmetic::split_bytes, kPillowBits)
                          : fixed_point(Arithmetic::bytes, torch_bits(step_.filter, axis));
    return tabulated(pass, axis.input, span, [&](int index, Window& window) {
      antialiased_window(step_.filter, axis, index, window);
      for (double& weight : window.weights)
        weight = std::trunc(weight * (1 << pass.shift) + (weight < 0 ? -0.5 : 0.5));
    });
  }

  static Pass opencv(Filter filter, Axis along, const AxisResize& axis, Span& span) {
    const bool is_linear = filter == Filter::bilinear || filter == Filter::area;
    const int bits = filter == Filter::bicubic ? kFineBits : kOpencvBits;
    Pass pass = along == Axis::x ? fixed_point(Arithmetic::to_shorts, bits - kShortFractionBits)
                                 : fixed_point(Arithmetic::from_shorts, bits + kShortFractionBits);
    if (is_linear) {
      pass =
          fixed_point(along == Axis::x ? Arithmetic::to_shorts : Arithmetic::from_shorts_linear, 4);
      pass.bias = 0;
    }
    return tabulated(pass, axis.input, span, [&](int index, Window& window) {
      opencv_window(filter, axis, index, window);
      const bool is_at_edge = window.first < 0 || window.first >= axis.input - 1;
      if (is_linear && along == Axis::x && is_at_edge) window.weights = {1};
      for (double& weight : window.weights) weight = std::nearbyint(weight * (1 << bits));
    });
  }

  Pass area(Axis along, const AxisResize& axis, Span& span) const {
    Pass pass;
    pass.arithmetic = along == Axis::x ? Arithmetic::to_floats : Arithmetic::from_floats;
    const int64_t whole_area = int64_t{whole_step(x_)} * whole_step(y_);
    if (whole_area > 0) pass.scale = 1 / static_cast<float>(whole_area);
    return tabulated(pass, axis.input, span, [&](int index, Window& window) {
      area_window(axis, index, window);
      if (whole_area == 0) return;
      // These are 1, except in a last cell that the picture only partly covers.
      std::ranges::fill(window.weights,
                        whole_step(axis) / static_cast<double>(window.weights.size()));
    });
  }

  const Resize& step_;
  AxisResize x_;
  AxisResize y_;
};

}  // namespace

std::vector<Pass> resize_passes(const Resize& step, Size input, const Resized& output,
                                Rect& window) {
  const PassBuilder builder(step, input, output);
  Span columns{window.left, window.width};
  Span rows{window.top, window.height};
  std::vector<Pass> passes;
  for (const Axis axis : builder.order()) {
    passes.push_back(builder.build(axis, axis == Axis::x ? columns : rows));
    passes.back().axis = axis;
  }
  window = {columns.begin, rows.begin, columns.count, rows.count};
  return passes;
}

}  // namespace inferry
