#include "preprocess/chain.hpp"

#include <algorithm>
#include <cmath>
#include <utility>

#include "core/fail.hpp"

namespace inferry {
namespace {

/// Follows the picture's channel order and units from step to step.
class ChainBuilder {
 public:
  explicit ChainBuilder(Chain& chain) : chain_(chain), output_(chain.output) {}

  void add(const Resize& step) {
    require_bytes("resize");
    push({step});
  }

  void add(const Crop& step) { push({step, raw_color(step.fill)}); }

  void add(const Pad& step) {
    const RawColor fill = raw_color(step.fill);
    if (step.batch) {
      chain_.batch_fill = fill;
    } else {
      push({step, fill});
    }
  }

  void add(const Letterbox& step) {
    add(Resize{.fit = step.size, .only = step.only, .filter = step.filter, .like = step.like});
    add(Pad{.size = step.stride ? std::nullopt : std::optional(step.size),
            .stride = step.stride,
            .align = step.align,
            .fill = step.fill});
  }

  void add(const Warp& step) {
    require_bytes("warp");
    push({step, raw_color(step.fill)});
  }

  void add(const Color& step) {
    if (step.to == Color::Space::grey) {
      if (output_.channels == 1) return;
      require_bytes("grey");
      push({ToGrey{step.like}});
      output_.channels = 1;
      return;
    }
    output_.channels = 3;
    if ((output_.source[0] == 2) == (step.to == Color::Space::bgr)) return;
    std::ranges::reverse(output_.source);
    std::ranges::reverse(output_.scale);
    std::ranges::reverse(output_.bias);
  }

  void add(const Normalize& step) {
    if (output_.format.dtype == DType::uint8)
      fail(ErrorCode::invalid_config, "a uint8 tensor cannot be normalized");
    for (size_t c = 0; c < 3; ++c) {
      const double deviation = channel_value(step.std, c, "std");
      output_.scale[c] *= step.scale / deviation;
      output_.bias[c] =
          (output_.bias[c] * step.scale - channel_value(step.mean, c, "mean")) / deviation;
      if (!fits_float(output_.scale[c]) || output_.scale[c] == 0 || !fits_float(output_.bias[c])) {
        fail(ErrorCode::invalid_config, "normalize takes the values out of the range of float32");
      }
    }
    normalized_ = true;
  }

 private:
  static bool fits_float(double value) { return std::abs(value) < 1e30; }

  void push(Operation operation) {
    if (chain_.batch_fill)
      fail(ErrorCode::invalid_config,
           "only normalize and a change of channel order may follow a pad to the batch");
    chain_.operations.push_back(std::move(operation));
  }

  void require_bytes(std::string_view name) const {
    if (normalized_)
      fail(ErrorCode::invalid_config, "{} works on 8-bit pixels, so it must come before normalize",
           name);
  }

  double channel_value(const ChannelValues& values, size_t channel, std::string_view name) const {
    if (values.size() == 1) return values[0];
    if (std::cmp_not_equal(values.size(), output_.channels)) {
      fail(ErrorCode::invalid_config, "{} has {} values, but the picture has {} channels here",
           name, values.size(), output_.channels);
    }
    return values[channel];
  }

  RawColor raw_color(const ChannelValues& fill) const {
    RawColor color{};
    for (size_t c = 0; c < 3; ++c) {
      const double value = channel_value(fill, c, "fill");
      if (!fits_float(value) || (!normalized_ && (value < 0 || value > 255))) {
        fail(ErrorCode::invalid_config, "fill {} is out of range: before normalize it is 0 to 255",
             value);
      }
      color[output_.source[c]] = (value - output_.bias[c]) / output_.scale[c];
    }
    return color;
  }

  Chain& chain_;
  OutputTransform& output_;
  bool normalized_ = false;
};

}  // namespace

std::array<uint8_t, 3> rounded_bytes(const RawColor& color) {
  const auto byte = [&](size_t c) {
    return static_cast<uint8_t>(std::nearbyint(std::clamp(color[c], 0.0, 255.0)));
  };
  return {byte(0), byte(1), byte(2)};
}

float OutputTransform::value(const RawColor& color, size_t channel) const {
  const double result = color[source[channel]] * scale[channel] + bias[channel];
  // A fill of zero after normalizing must come back from its raw colour as exactly zero.
  return std::abs(result) < 1e-12 * std::abs(bias[channel]) ? 0 : static_cast<float>(result);
}

Chain::Chain(const std::vector<Step>& steps, TensorFormat format) : output{.format = format} {
  constexpr size_t kMaxSteps = 64;
  if (steps.size() > kMaxSteps)
    fail(ErrorCode::limit_exceeded, "there are {} steps, past the limit of {}", steps.size(),
         kMaxSteps);
  if (format.dtype != DType::float32 && format.dtype != DType::float16 &&
      format.dtype != DType::uint8) {
    fail(ErrorCode::invalid_config, "pictures become float32, float16 or uint8, not {}",
         to_string(format.dtype));
  }
  ChainBuilder builder(*this);
  for (size_t i = 0; i < steps.size(); ++i) {
    about(std::format("step {}", i + 1), [&] {
      check_step(steps[i]);
      std::visit([&](const auto& step) { builder.add(step); }, steps[i]);
    });
  }
}

}  // namespace inferry
