#include "core/fail.hpp"
#include "image/decoder.hpp"
#include "image/pixel_kernels.hpp"

namespace inferry {
namespace {

class YuvDecoder final : public Decoder {
 public:
  YuvDecoder(const Picture::Planes& planes, const Limits& limits)
      : planes_{planes.y, planes.u, planes.v} {
    for (const Tensor& plane : planes_) check_pixel_array(plane);
    const Shape& luma = planes.y.shape();
    if (luma.size() != 2 || planes.u.shape() != Shape{(luma[0] + 1) / 2, (luma[1] + 1) / 2} ||
        planes.v.shape() != planes.u.shape()) {
      fail(ErrorCode::invalid_picture,
           "expected a luma plane of [height, width] and two chroma planes of half that, got {}, "
           "{} and {}",
           to_string(luma), to_string(planes.u.shape()), to_string(planes.v.shape()));
    }
    header_ = {.size = checked_size(luma[0], luma[1], limits), .device = planes.y.device()};
    if (planes.u.device() != header_.device || planes.v.device() != header_.device)
      fail(ErrorCode::invalid_picture, "the planes of a frame must be on one device");
    const int64_t step = planes.u.strides()[1];
    if (planes.y.strides()[1] != 1) planes_[0] = planes.y.clone();
    if ((step != 1 && step != 2) || planes.v.strides()[1] != step) {
      planes_[1] = planes.u.clone();
      planes_[2] = planes.v.clone();
    }
  }

  Undecoded undecoded() const override {
    return Picture::Planes{planes_[0], planes_[1], planes_[2]};
  }

 private:
  Rows decode(Rect window, int /*reduction*/) override {
    // Pairs of pixels share their chroma, so conversion starts at an even column.
    const int extra = window.left % 2;
    const int width = window.width + extra;
    return make_rows(window.size(), kRgbx, kRgbx.bytes(width), [=, this](int y, uint8_t* buffer) {
      const auto start = [&](const Tensor& plane, int scale) {
        return plane.data<const uint8_t>() + (window.top + y) / scale * plane.strides()[0] +
               (window.left - extra) / scale * plane.strides()[1];
      };
      yuv_to_rgbx({start(planes_[0], 1), start(planes_[1], 2), start(planes_[2], 2)},
                  static_cast<int>(planes_[1].strides()[1]), width, buffer);
      return buffer + kRgbx.bytes(extra);
    });
  }

  std::array<Tensor, 3> planes_;
};

}  // namespace

Picture::Planes frame_planes(const Tensor& frame, PixelFormat format) {
  const Shape& shape = frame.shape();
  if (shape.size() != 2 || shape[0] % 3 != 0 || shape[1] % 2 != 0) {
    fail(ErrorCode::invalid_picture,
         "expected a video frame of shape [height * 3 / 2, width] with even sides, got {}",
         to_string(shape));
  }
  const int64_t height = shape[0] / 3 * 2;
  const int64_t width = shape[1];
  const Tensor luma = frame.slice(0, 0, height);
  const Tensor chroma = frame.slice(0, height, shape[0]);
  if (format == PixelFormat::nv12)
    return {luma, chroma.slice(1, 0, width, 2), chroma.slice(1, 1, width, 2)};
  const Tensor both = chroma.contiguous().reshape({2, height / 2, width / 2});
  return {luma, both.select(0, 0), both.select(0, 1)};
}

std::unique_ptr<Decoder> open_planes(const Picture::Planes& planes, const Limits& limits) {
  return std::make_unique<YuvDecoder>(planes, limits);
}

}  // namespace inferry
