#include <gif_lib.h>

#include <cstring>
#include <vector>

#include "image/decoder.hpp"
#include "image/palette.hpp"

namespace inferry {
namespace {

class GifDecoder final : public Decoder {
 public:
  GifDecoder(SharedBytes file, const Limits& limits)
      : file_(std::move(file)), unread_(file_.bytes) {
    int error = 0;
    gif_.reset(DGifOpen(&unread_, read, &error));
    if (!gif_) report(error);
    seek_first_frame();
    const GifImageDesc& frame = gif_->Image;
    checked_size(frame.Height, frame.Width, limits);
    header_.size = checked_size(std::max(gif_->SHeight, frame.Top + frame.Height),
                                std::max(gif_->SWidth, frame.Left + frame.Width), limits);
  }

 private:
  struct Close {
    void operator()(GifFileType* gif) const { DGifCloseFile(gif, nullptr); }
  };

  static int read(GifFileType* gif, GifByteType* destination, int size) {
    auto& unread = *static_cast<std::span<const uint8_t>*>(gif->UserData);
    const size_t count = std::min(unread.size(), static_cast<size_t>(size));
    std::copy_n(unread.begin(), count, destination);
    unread = unread.subspan(count);
    return static_cast<int>(count);
  }

  [[noreturn]] void report(int error) const {
    if (unread_.empty()) fail_cut_off("GIF");
    const char* cause = GifErrorString(error);
    fail_damaged("GIF", cause != nullptr ? cause : "its header is invalid");
  }

  void check(int status) const {
    if (status == GIF_ERROR) report(gif_->Error);
  }

  void seek_first_frame() {
    while (true) {
      GifRecordType record = UNDEFINED_RECORD_TYPE;
      check(DGifGetRecordType(gif_.get(), &record));
      if (record == IMAGE_DESC_RECORD_TYPE) break;
      if (record != EXTENSION_RECORD_TYPE) fail_damaged("GIF", "it has no frame");
      int code = 0;
      GifByteType* block = nullptr;
      check(DGifGetExtension(gif_.get(), &code, &block));
      GraphicsControlBlock control;
      if (code == GRAPHICS_EXT_FUNC_CODE && block != nullptr &&
          DGifExtensionToGCB(block[0], block + 1, &control) == GIF_OK) {
        transparent_index_ = control.TransparentColor;
      }
      while (block != nullptr) check(DGifGetExtensionNext(gif_.get(), &block));
    }
    check(DGifGetImageHeader(gif_.get()));
  }

  Palette palette() const {
    const ColorMapObject* map =
        gif_->Image.ColorMap != nullptr ? gif_->Image.ColorMap : gif_->SColorMap;
    if (map == nullptr) return Palette::grey_ramp(8, false, transparent_index_);
    std::vector<Palette::Color> colors(256, {0, 0, 0, 255});
    for (int i = 0; i < map->ColorCount; ++i)
      colors.at(i) = {map->Colors[i].Red, map->Colors[i].Green, map->Colors[i].Blue, 255};
    if (transparent_index_ >= 0) colors.at(transparent_index_)[3] = 0;
    return {8, colors};
  }

  void read_indices() {
    const GifImageDesc& frame = gif_->Image;
    indices_ = Buffer(static_cast<size_t>(frame.Width) * frame.Height);
    const auto read_rows = [&](ptrdiff_t first, ptrdiff_t step) {
      for (ptrdiff_t y = first; y < frame.Height; y += step) {
        check(DGifGetLine(gif_.get(), indices_.data() + y * frame.Width, frame.Width));
      }
    };
    if (frame.Interlace) {
      for (const auto& [first, step] : {std::pair{0, 8}, {4, 8}, {2, 4}, {1, 2}})
        read_rows(first, step);
    } else {
      read_rows(0, 1);
    }
  }

  Rows decode(Rect window, int /*reduction*/) override {
    read_indices();
    Palette colors = palette();
    const PixelLayout layout = colors.layout();
    const size_t bytes = layout.bytes(header_.size.width);
    return make_rows(window.size(), layout, bytes,
                     [=, this, colors = std::move(colors)](int y, uint8_t* buffer) {
                       const GifImageDesc& frame = gif_->Image;
                       const ptrdiff_t line = window.top + y - frame.Top;
                       // Outside its frame the canvas is transparent.
                       const bool in_frame = line >= 0 && line < frame.Height;
                       if (!in_frame || frame.Width < header_.size.width)
                         std::memset(buffer, 255, bytes);
                       if (in_frame)
                         colors.expand(indices_.data() + line * frame.Width, 0, frame.Width,
                                       buffer + layout.bytes(frame.Left));
                       return buffer + layout.bytes(window.left);
                     });
  }

  SharedBytes file_;
  std::span<const uint8_t> unread_;
  std::unique_ptr<GifFileType, Close> gif_;
  int transparent_index_ = NO_TRANSPARENT_COLOR;
  Buffer indices_;
};

}  // namespace

std::unique_ptr<Decoder> open_gif(SharedBytes file, const Limits& limits) {
  return std::make_unique<GifDecoder>(std::move(file), limits);
}

}  // namespace inferry
