#pragma once

#include "core/file.hpp"
#include "image/orientation.hpp"
#include "image/rows.hpp"
#include "inferry/picture.hpp"

namespace inferry {

struct Header {
  Size size;  ///< As stored.
  Orientation orientation{};
  bool reducible = false;  ///< Can be decoded at 1/2, 1/4 and 1/8 scale.
  Device device{};         ///< Where the pixels are. `rows` is only for the host's.
};

/// What a GPU can start from: a baseline JPEG, or pixels in its own memory.
using Undecoded = std::variant<std::monostate, SharedBytes, const PixelView*, Picture::Planes>;

/// What lies behind a picture with transparency.
struct Backdrop {
  bool is_black = false;  ///< Otherwise white.
  bool shows = false;     ///< Set once a pixel that is not opaque has been read.
};

/// A picture whose header has been read. Its errors leave the picture's name to the caller.
class Decoder {
 public:
  Decoder() = default;
  Decoder(const Decoder&) = delete;
  Decoder& operator=(const Decoder&) = delete;
  virtual ~Decoder() = default;

  const Header& header() const { return header_; }
  virtual Undecoded undecoded() const { return {}; }
  /// In place of white. It must outlive the rows.
  void set_backdrop(Backdrop& backdrop) { backdrop_ = &backdrop; }

  /// Streams a window of the stored picture, laid over its backdrop, after shrinking the picture by
  /// `reduction`. Call it once; the rows must not outlive the decoder.
  Rows rows(Rect window, int reduction);

 protected:
  /// As `rows`, with any alpha still there.
  virtual Rows decode(Rect window, int reduction) = 0;

  Header header_;

 private:
  Backdrop white_;
  Backdrop* backdrop_ = &white_;
};

/// Tells the format by content, and checks the limits.
std::unique_ptr<Decoder> open_picture(const Picture& picture, const Limits& limits);

/// The size, if it is positive and within the limits. `what` is "the picture" or a step's result.
Size checked_size(int64_t height, int64_t width, const Limits& limits,
                  std::string_view what = "the picture");

[[noreturn]] void fail_damaged(std::string_view format, std::string_view cause);
[[noreturn]] void fail_cut_off(std::string_view format);

std::unique_ptr<Decoder> open_pixels(const Picture::Pixels& pixels, const Limits& limits);
std::unique_ptr<Decoder> open_planes(const Picture::Planes& planes, const Limits& limits);
/// Splits an NV12 or I420 array.
Picture::Planes frame_planes(const Tensor& frame, PixelFormat format);
void check_pixel_array(const Tensor& array);

std::unique_ptr<Decoder> open_jpeg(SharedBytes file, const Limits& limits);
std::unique_ptr<Decoder> open_png(SharedBytes file, const Limits& limits);
std::unique_ptr<Decoder> open_webp(SharedBytes file, const Limits& limits);
std::unique_ptr<Decoder> open_tiff(SharedBytes file, const Limits& limits);
std::unique_ptr<Decoder> open_gif(SharedBytes file, const Limits& limits);
std::unique_ptr<Decoder> open_bmp(SharedBytes file, const Limits& limits);
std::unique_ptr<Decoder> open_avif(SharedBytes file, const Limits& limits);
std::unique_ptr<Decoder> open_heic(SharedBytes file, const Limits& limits);

}  // namespace inferry
