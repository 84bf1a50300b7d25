#pragma once

// The steps of preprocessing. docs/preprocessing.md describes each field under the same name.

#include <optional>
#include <variant>
#include <vector>

#include "inferry/dtype.hpp"
#include "inferry/geometry.hpp"

namespace inferry {

enum class Filter { nearest, nearest_exact, bilinear, bicubic, lanczos, area };

/// Whose arithmetic a step reproduces.
enum class Library {
  pillow,  ///< Up to version 12.
  torchvision,
  opencv,
  pillow13,  ///< Resizes the height first if it shrinks over twice as much as the width.
};

enum class Rounding {
  down,
  nearest,  ///< Halves go to even, as in Python.
  half_up,
  up,
  detr,  ///< As `down`, but with the rule of transformers' detectors where `max` applies.
};

enum class Align {
  top_left,
  top,
  top_right,
  left,
  center,
  right,
  bottom_left,
  bottom,
  bottom_right
};

/// One value for all channels, or one for each, in the order and units that the picture has by
/// then.
using ChannelValues = std::vector<double>;

/// Give one of the first seven fields, or only `multiple`.
struct Resize {
  enum class Direction { both, shrink, enlarge };

  std::optional<Size> size{};
  std::optional<int> short_side{};
  std::optional<int> long_side{};
  std::optional<Size> fit{};      ///< The largest size inside this one.
  std::optional<Size> cover{};    ///< The smallest size around this one.
  std::optional<Size> closest{};  ///< Whichever of `fit` and `cover` changes the size less.
  std::optional<Size> line{};     ///< PP-OCR's rule for a line of text.

  std::optional<int> max{};  ///< A cap on the long side.
  Direction only = Direction::both;
  std::optional<Rounding> round{};  ///< `down` for `short_side`, and otherwise `nearest`.
  int multiple = 1;
  Rounding round_multiple = Rounding::up;
  Filter filter = Filter::bilinear;
  Library like = Library::pillow;
  bool by_factor = false;  ///< Samples as OpenCV does when it is given scale factors, not a size.
};

/// Give `size` for the centre, or `box`. What lies outside the picture is `fill`.
struct Crop {
  std::optional<Size> size{};
  std::optional<Rect> box{};
  Rounding round = Rounding::nearest;
  ChannelValues fill{0};
};

/// Give one of the first four fields. Padding never shrinks a side.
struct Pad {
  std::optional<Size> size{};
  std::optional<int> stride{};
  bool square = false;
  bool batch = false;  ///< To the largest picture of the batch, at the bottom and right.
  Align align = Align::top_left;
  ChannelValues fill{0};
};

/// A resize to fit `size`, and then a pad to it, or only to `stride` if that is given.
struct Letterbox {
  Size size;
  std::optional<int> stride{};
  Resize::Direction only = Resize::Direction::both;
  Align align = Align::center;
  ChannelValues fill{114};
  Filter filter = Filter::bilinear;
  Library like = Library::opencv;
};

/// OpenCV's warpAffine and warpPerspective.
struct Warp {
  enum class Border { constant, replicate };

  std::vector<double> matrix;  ///< 2 x 3 or 3 x 3, from input to output pixel indices.
  Size size;
  Filter filter = Filter::bilinear;
  Border border = Border::constant;
  ChannelValues fill{0};
};

/// Pictures start as RGB.
struct Color {
  enum class Space { rgb, bgr, grey };

  Space to = Space::rgb;
  Library like = Library::pillow;  ///< Matters only for grey.
};

/// (value * scale - mean) / std. Values start at 0 to 255.
struct Normalize {
  double scale = 1;
  ChannelValues mean{0};
  ChannelValues std{1};
};

using Step = std::variant<Resize, Crop, Pad, Letterbox, Warp, Color, Normalize>;

enum class Layout { nchw, nhwc };

struct TensorFormat {
  DType dtype = DType::float32;  ///< float32, float16 or uint8.
  Layout layout = Layout::nchw;
};

}  // namespace inferry
