#pragma once

#include <array>

#include "inferry/steps.hpp"

namespace inferry {

/// Red, green and blue on the 0 to 255 scale, wherever in the chain the colour was given.
using RawColor = std::array<double, 3>;

std::array<uint8_t, 3> rounded_bytes(const RawColor& color);

/// How rows of RGB bytes become the tensor: all the steps that reorder or rescale channels.
struct OutputTransform {
  TensorFormat format;
  int channels = 3;
  std::array<int, 3> source = {0, 1, 2};    ///< Which of R, G and B each output channel takes.
  std::array<double, 3> scale = {1, 1, 1};  ///< By output channel, as is `bias`.
  std::array<double, 3> bias = {0, 0, 0};

  float value(const RawColor& color, size_t channel) const;
};

struct ToGrey {
  Library like;
};

/// A step that moves or mixes pixels.
struct Operation {
  std::variant<Resize, Crop, Pad, Warp, ToGrey> step;
  RawColor fill{};
};

/// Steps, checked and brought into the form that holds for pictures of every size.
struct Chain {
  /// Throws invalid_config, naming the step by its number.
  Chain(const std::vector<Step>& steps, TensorFormat format);

  std::vector<Operation> operations;
  OutputTransform output;
  std::optional<RawColor>
      batch_fill;  ///< Set if pictures are padded to the largest of their batch.
};

/// Throws if the step makes no sense in any chain.
void check_step(const Step& step);
Matrix warp_matrix(const Warp& warp);

}  // namespace inferry
