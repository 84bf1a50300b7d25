#pragma once

#include <optional>

#include "inferry/steps.hpp"
#include "spec/node.hpp"

namespace inferry {

/// A `size` of transformers, in its dictionary form.
struct ProcessorSize {
  std::optional<Size> exact{};
  std::optional<int> shortest_edge{};
  std::optional<int> longest_edge{};
  std::optional<Size> at_most{};
};

/// What an image processor class of transformers 5 does, and its defaults.
struct Processor {
  /// Whose own code works out the size.
  enum class Family {
    plain,
    convnext,
    poolformer,
    levit,
    detr,
    yolos,
    maskformer,
    sam,
    dpt,
    efficientnet,
    mobilevit
  };
  /// A step that the class has not, or has and leaves off or turns on by default.
  enum class Use { never, off, on };

  std::string_view names;        ///< Between spaces, without "ImageProcessor".
  std::string_view model_types;  ///< Between spaces: the models whose processor it is by default.
  Family family = Family::plain;
  ProcessorSize size{.exact = Size{224, 224}};
  bool integer_is_square = true;
  int resample = 3;
  Use crop = Use::off;
  int crop_side = 224;
  Use normalize = Use::on;
  ChannelValues mean{0.5};
  ChannelValues std{0.5};
  Use pad = Use::off;
};

/// By the config's own type, or else by the model's.
const Processor& find_processor(const Node& config, const Node& model);

}  // namespace inferry
