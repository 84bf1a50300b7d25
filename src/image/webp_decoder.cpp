#include <webp/decode.h>
#include <webp/demux.h>

#include <cstring>
#include <optional>

#include "core/byte_reader.hpp"
#include "image/decoder.hpp"
#include "image/pixel_view.hpp"

namespace inferry {
namespace {

class WebpDecoder final : public Decoder {
 public:
  WebpDecoder(SharedBytes file, const Limits& limits) : file_(std::move(file)) {
    const WebPData data{.bytes = file_.bytes.data(), .size = file_.bytes.size()};
    if (!ByteReader{file_.bytes}.holds(8, ByteReader{file_.bytes}.u32(4))) fail_cut_off("WebP");
    const std::unique_ptr<WebPDemuxer, decltype(&WebPDemuxDelete)> demuxer(WebPDemux(&data),
                                                                           WebPDemuxDelete);
    WebPIterator frame;
    if (!demuxer || WebPDemuxGetFrame(demuxer.get(), 1, &frame) == 0)
      fail_damaged("WebP", "its chunks are invalid");
    frame_ = {frame.x_offset, frame.y_offset, frame.width, frame.height};
    frame_bytes_ = frame.fragment;
    const uint32_t flags = WebPDemuxGetI(demuxer.get(), WEBP_FF_FORMAT_FLAGS);
    has_alpha_ =
        (flags & ALPHA_FLAG) != 0 || ((flags & ANIMATION_FLAG) == 0 && frame.has_alpha != 0);
    WebPDemuxReleaseIterator(&frame);

    const auto chunk = [&](const char* name) {
      WebPChunkIterator found{};
      WebPDemuxGetChunk(demuxer.get(), name, 1, &found);
      const std::span bytes(found.chunk.bytes, found.chunk.size);
      WebPDemuxReleaseChunkIterator(&found);
      return bytes;
    };
    header_ = {.size = checked_size(WebPDemuxGetI(demuxer.get(), WEBP_FF_CANVAS_HEIGHT),
                                    WebPDemuxGetI(demuxer.get(), WEBP_FF_CANVAS_WIDTH), limits),
               .orientation = read_orientation(chunk("EXIF"), as_text(chunk("XMP ")))};
  }

 private:
  Rows decode(Rect window, int /*reduction*/) override {
    const Raster& canvas = canvas_.emplace(header_.size, has_alpha_ ? kRgba : kRgbx);
    const PixelView& view = canvas.view();
    if (frame_.size() != header_.size) std::memset(canvas.row(0), 0, view.end - view.data);
    // The demuxer has checked that the frame lies inside the canvas.
    uint8_t* corner = canvas.row(frame_.top) + kRgba.bytes(frame_.left);
    if (WebPDecodeRGBAInto(frame_bytes_.bytes, frame_bytes_.size, corner, view.end - corner,
                           static_cast<int>(view.row_stride)) == nullptr) {
      fail_damaged("WebP", "its pixels cannot be decoded");
    }
    return view_rows({view.window(window)});
  }

  SharedBytes file_;
  Rect frame_;
  WebPData frame_bytes_{};
  bool has_alpha_ = false;
  std::optional<Raster> canvas_;
};

}  // namespace

std::unique_ptr<Decoder> open_webp(SharedBytes file, const Limits& limits) {
  return std::make_unique<WebpDecoder>(std::move(file), limits);
}

}  // namespace inferry
