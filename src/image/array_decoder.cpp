#include "core/fail.hpp"
#include "core/words.hpp"
#include "image/decoder.hpp"
#include "image/pixel_view.hpp"

namespace inferry {
namespace {

constexpr std::array<std::string_view, 8> kFormatNames = {"auto", "rgb",  "bgr",  "rgba",
                                                          "bgra", "grey", "nv12", "i420"};

int64_t channel_count(PixelFormat format) {
  if (format == PixelFormat::grey) return 1;
  return format == PixelFormat::rgba || format == PixelFormat::bgra ? 4 : 3;
}

PixelView view_of(const Tensor& array, PixelFormat format, const Limits& limits) {
  check_pixel_array(array);
  const Shape& shape = array.shape();
  const int64_t channels = array.rank() == 3 ? shape[2] : 1;
  if (array.rank() < 2 || array.rank() > 3 || (channels != 1 && channels != 3 && channels != 4)) {
    fail(ErrorCode::invalid_picture,
         "expected pixels of shape [height, width] or [height, width, 1, 3 or 4], got {}{}",
         to_string(shape), array.rank() == 4 ? "; pass a batch as a list" : "");
  }
  if (format != PixelFormat::automatic && channels != channel_count(format)) {
    fail(ErrorCode::invalid_picture, "{} pixels have {} channels, but the shape is {}",
         kFormatNames.at(static_cast<size_t>(format)), channel_count(format), to_string(shape));
  }
  const Size size = checked_size(shape[0], shape[1], limits);
  const ptrdiff_t step = channels == 1 ? 0 : array.strides()[2];
  const bool blue_first = format == PixelFormat::bgr || format == PixelFormat::bgra;
  const auto* data = static_cast<const uint8_t*>(array.address());
  const uint8_t* last = data;
  for (size_t axis = 0; axis < shape.size(); ++axis) {
    last += std::max<int64_t>(0, (shape[axis] - 1) * array.strides()[axis]);
  }
  return {.data = data,
          .end = last + 1,
          .size = size,
          .row_stride = array.strides()[0],
          .pixel_stride = array.strides()[1],
          .offsets = {blue_first ? 2 * step : 0, step, blue_first ? 0 : 2 * step, 3 * step},
          .has_alpha = channels == 4};
}

class ArrayDecoder final : public Decoder {
 public:
  ArrayDecoder(const Picture::Pixels& pixels, const Limits& limits) : arrays_(pixels.strips) {
    int64_t height = 0;
    for (const Tensor& array : arrays_) {
      const PixelView strip = view_of(array, pixels.format, limits);
      const PixelView& first = strips_.empty() ? strip : strips_.front();
      if (strip.size.width != first.size.width || strip.pixel_stride != first.pixel_stride ||
          strip.offsets != first.offsets || strip.has_alpha != first.has_alpha) {
        fail(ErrorCode::invalid_picture, "the strips of a picture must have one width and layout");
      }
      if (!array.device().is_cpu() && arrays_.size() > 1)
        fail(ErrorCode::unsupported, "a picture on a GPU must be one array");
      height += strip.size.height;
      strips_.push_back(strip);
    }
    header_ = {.size = checked_size(height, strips_.front().size.width, limits),
               .orientation = Orientation::from_exif(pixels.exif_orientation),
               .device = arrays_.front().device()};
  }

  Undecoded undecoded() const override { return strips_.data(); }

 private:
  Rows decode(Rect window, int /*reduction*/) override {
    std::vector<PixelView> parts;
    for (const PixelView& strip : strips_) {
      const int top = std::max(window.top, 0);
      const int height = std::min(window.bottom(), strip.size.height) - top;
      if (height > 0) parts.push_back(strip.window({window.left, top, window.width, height}));
      window.top -= strip.size.height;
    }
    return view_rows(std::move(parts));
  }

  std::vector<Tensor> arrays_;
  std::vector<PixelView> strips_;
};

}  // namespace

PixelFormat parse_pixel_format(std::string_view name) {
  if (lowercase(name) == "gray") return PixelFormat::grey;
  return static_cast<PixelFormat>(word_index("pixel format", name, kFormatNames));
}

void check_pixel_array(const Tensor& array) {
  if (array.dtype() != DType::uint8) {
    fail(ErrorCode::invalid_picture, "expected uint8 pixels, got {}", to_string(array.dtype()));
  }
}

std::unique_ptr<Decoder> open_pixels(const Picture::Pixels& pixels, const Limits& limits) {
  if (pixels.strips.empty()) fail(ErrorCode::invalid_picture, "the picture has no pixels");
  if (pixels.format != PixelFormat::nv12 && pixels.format != PixelFormat::i420) {
    return std::make_unique<ArrayDecoder>(pixels, limits);
  }
  if (pixels.strips.size() > 1 || pixels.exif_orientation != 1) {
    fail(ErrorCode::invalid_picture, "a video frame must be one upright array");
  }
  return open_planes(frame_planes(pixels.strips.front(), pixels.format), limits);
}

}  // namespace inferry
