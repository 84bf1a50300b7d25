#pragma once

#include <concepts>
#include <filesystem>
#include <memory>
#include <span>
#include <string>
#include <variant>
#include <vector>

#include "inferry/error.hpp"
#include "inferry/tensor.hpp"

namespace inferry {

/// What the channels of a uint8 array mean.
enum class PixelFormat {
  automatic,  ///< Grey, RGB or RGBA, by the number of channels.
  rgb,
  bgr,
  rgba,
  bgra,
  grey,
  nv12,  ///< A video frame of shape [height * 3 / 2, width], as is `i420`.
  i420,
};

INFERRY_API PixelFormat parse_pixel_format(std::string_view name);

/// A picture past one of these is refused from its header.
struct Limits {
  int64_t max_pixels = 250'000'000;  ///< Also applies to the result of each step.
  int64_t max_file_bytes = int64_t{2} << 30;

  static constexpr int kMaxSide = 1 << 20;
};

/// Names a picture without reading or checking it, so that a bad one fails alone, where it is used.
class INFERRY_API Picture {
 public:
  struct File {
    std::filesystem::path path;
  };
  /// The contents of a picture file.
  struct Encoded {
    std::span<const uint8_t> bytes;
    std::shared_ptr<const void> owner{};  ///< Null if the caller keeps the bytes alive.
  };
  /// uint8 arrays of shape [height, width, channels] or [height, width], with any strides.
  struct Pixels {
    std::vector<Tensor> strips;  ///< Top to bottom; usually just one.
    PixelFormat format = PixelFormat::automatic;
    int exif_orientation = 1;
  };
  /// A 4:2:0 video frame (BT.601, limited range) as three 2-D uint8 views with any row stride.
  struct Planes {
    Tensor y;
    Tensor u;
    Tensor v;
  };
  /// An Error stands for a picture that the caller could not get.
  using Content = std::variant<File, Encoded, Pixels, Planes, Error>;

  // NOLINTBEGIN(google-explicit-constructor): these let a call take a path or a tensor as it is.
  template <std::convertible_to<std::filesystem::path> Path>
  Picture(const Path& path) : content_(File{path}), source_(std::filesystem::path(path).string()) {}
  Picture(Tensor pixels, PixelFormat format = PixelFormat::automatic)
      : content_(Pixels{.strips = {std::move(pixels)}, .format = format}) {}
  // NOLINTEND(google-explicit-constructor)
  explicit Picture(Content content, std::string source = {});

  const Content& content() const { return content_; }
  /// What results and errors call the picture: its path, or empty.
  const std::string& source() const { return source_; }

 private:
  Content content_;
  std::string source_;
};

/// The picture as a viewer shows it: [height, width, 3] uint8 RGB, upright, over white. Pixels
/// that are on a GPU stay there.
INFERRY_API Tensor decode(const Picture& picture, const Limits& limits = {});
/// How many pixels the picture has, by its header.
INFERRY_API int64_t count_pixels(const Picture& picture, const Limits& limits = {});

}  // namespace inferry
