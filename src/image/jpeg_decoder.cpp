#include <csetjmp>
#include <cstdio>  // jpeglib.h needs it first.
#include <cstring>

#include <jpeglib.h>

#include <jerror.h>

#include "core/byte_reader.hpp"
#include "core/fail.hpp"
#include "image/decoder.hpp"
#include "image/jpeg_progressive.hpp"
#include "image/pixel_kernels.hpp"

namespace inferry {
namespace {

using namespace std::string_view_literals;

// libjpeg-turbo writes an aligned row past the CPU's cache, from where we would fetch it back.
constexpr size_t kMisalignment = 8;
// Each scan of a progressive file is a pass over the whole picture. Real files have about ten.
constexpr int kMaxScans = 500;
// Rows of blocks below a row that its upsampling and smoothing read.
constexpr int kNeighbourRows = 3;

/// Whether a warning means that libjpeg is about to make pixels up.
bool is_damage(int code) {
  return code == JWRN_JPEG_EOF || code == JWRN_HIT_MARKER || code == JWRN_HUFF_BAD_CODE ||
         code == JWRN_ARITH_BAD_CODE || code == JWRN_MUST_RESYNC;
}

/// A libjpeg decompressor whose failures become Errors.
class Decompressor {
 public:
  Decompressor() {
    info.err = jpeg_std_error(&errors_);
    info.client_data = this;
    errors_.error_exit = leave;
    errors_.emit_message = [](j_common_ptr common, int level) {
      const bool is_our_doing = self(common).skipped_scan_ == self(common).info.input_scan_number;
      if (level < 0 && is_damage(common->err->msg_code) && !is_our_doing) leave(common);
    };
    progress_.progress_monitor = [](j_common_ptr common) { self(common).on_progress(); };
    call([&] { jpeg_create_decompress(&info); });
    info.progress = &progress_;
    info.mem->request_virt_barray = [](j_common_ptr common, int /*pool*/, boolean /*zeroed*/,
                                       JDIMENSION width, JDIMENSION height,
                                       JDIMENSION /*most_at_once*/) {
      jvirt_barray_ptr array = self(common).coefficients_.request(width, height);
      if (array == nullptr) ERREXIT1(common, JERR_OUT_OF_MEMORY, 0);
      return array;
    };
    info.mem->access_virt_barray = [](j_common_ptr common, jvirt_barray_ptr array, JDIMENSION first,
                                      JDIMENSION count, boolean /*writable*/) {
      JBLOCKARRAY rows = CoefficientStore::access(array, first, count);
      if (rows == nullptr) ERREXIT(common, JERR_BAD_VIRTUAL_ACCESS);
      return rows;
    };
  }
  Decompressor(const Decompressor&) = delete;
  Decompressor& operator=(const Decompressor&) = delete;
  ~Decompressor() { jpeg_destroy_decompress(&info); }

  /// A failure jumps out of `calls`, so it must hold nothing with a destructor.
  template <class Calls>
  void call(const Calls& calls) {
    if (setjmp(on_failure_) != 0) report();
    calls();
  }

  jpeg_decompress_struct info{};
  /// The stored rows from this one on are not needed.
  JDIMENSION needed_rows = JPEG_MAX_DIMENSION;

 private:
  static Decompressor& self(j_common_ptr common) {
    return *static_cast<Decompressor*>(common->client_data);
  }
  [[noreturn]] static void leave(j_common_ptr common) { std::longjmp(self(common).on_failure_, 1); }

  /// Runs before each row of blocks of each scan.
  void on_progress() {
    if (info.input_scan_number > kMaxScans) std::longjmp(on_failure_, 1);
    if (info.progressive_mode == FALSE || info.arith_code != FALSE || info.restart_interval != 0)
      return;
    const JDIMENSION first_unused =
        needed_rows / (info.max_v_samp_factor * DCTSIZE) + 1 + kNeighbourRows;
    if (info.input_iMCU_row != first_unused || first_unused >= info.total_iMCU_rows) return;
    // Even a scan that has been read to its end goes astray here, if it refines a skipped one.
    if (info.unread_marker == 0) skip_rest_of_scan(*info.src);
    skipped_scan_ = info.input_scan_number;
  }

  [[noreturn]] void report() {
    if (info.input_scan_number > kMaxScans) {
      fail(ErrorCode::limit_exceeded, "the JPEG has more than the limit of {} scans", kMaxScans);
    }
    if (errors_.msg_code == JWRN_JPEG_EOF) fail_cut_off("JPEG");
    if (errors_.msg_code == JERR_OUT_OF_MEMORY) throw std::bad_alloc();
    std::array<char, JMSG_LENGTH_MAX> message{};
    errors_.format_message(reinterpret_cast<j_common_ptr>(&info), message.data());
    fail_damaged("JPEG", message.data());
  }

  jpeg_error_mgr errors_{};
  jpeg_progress_mgr progress_{};
  std::jmp_buf on_failure_{};
  CoefficientStore coefficients_;
  int skipped_scan_ = -1;
};

class JpegRows final : public RowSource {
 public:
  /// `lead` pixels of each decoded row lie left of the window.
  JpegRows(Decompressor& jpeg, Rect window, PixelLayout layout, int lead, bool can_skip)
      : RowSource(window.size(), layout),
        jpeg_(jpeg),
        top_(window.top),
        lead_(lead),
        can_skip_(can_skip) {}

  size_t buffer_bytes() const override {
    return layout().bytes(static_cast<int>(jpeg_.info.output_width)) + kMisalignment + kRowSlack;
  }

  void read(std::span<Row> rows) override {
    jpeg_.call([&] { decode(rows); });
    for (Row& row : rows) {
      uint8_t* pixels = row.buffer + kMisalignment + layout().bytes(lead_);
      // Pillow takes every CMYK JPEG to be inverted, as Adobe writes them.
      if (jpeg_.info.out_color_space == JCS_CMYK)
        blend(pixels, Blend::inverted_cmyk, 3, size().width, pixels);
      row.data = pixels;
    }
  }

 private:
  void decode(std::span<Row> rows) {
    jpeg_decompress_struct& info = jpeg_.info;
    std::array<JSAMPROW, kRowGroup> buffers{};
    for (size_t i = 0; i < rows.size(); ++i) buffers[i] = rows[i].buffer + kMisalignment;
    for (size_t next = 0; next < rows.size();) {
      const auto y = static_cast<JDIMENSION>(top_ + rows[next].y);
      while (info.output_scanline < y) {
        // libjpeg-turbo skips wrongly from the middle of a group of upsampled rows.
        if (can_skip_ && info.output_scanline % info.max_v_samp_factor == 0) {
          jpeg_skip_scanlines(&info, y - info.output_scanline);
        } else {
          jpeg_read_scanlines(&info, &buffers[next], 1);
        }
      }
      size_t end = next + 1;
      while (end < rows.size() && rows[end].y == rows[end - 1].y + 1) ++end;
      next += jpeg_read_scanlines(&info, &buffers[next], static_cast<JDIMENSION>(end - next));
    }
  }

  Decompressor& jpeg_;
  int top_;
  int lead_;
  bool can_skip_;
};

class JpegDecoder final : public Decoder {
 public:
  JpegDecoder(SharedBytes file, const Limits& limits) : file_(std::move(file)) {
    jpeg_decompress_struct& info = jpeg_.info;
    jpeg_.call([&] {
      jpeg_mem_src(&info, file_.bytes.data(), file_.bytes.size());
      jpeg_save_markers(&info, JPEG_APP0 + 1, 0xFFFF);
      jpeg_read_header(&info, TRUE);
    });
    header_ = {.size = checked_size(info.image_height, info.image_width, limits),
               .orientation = orientation(),
               .reducible = !is_lossless()};
    if (info.data_precision != 8) {
      fail(ErrorCode::unsupported, "{}-bit JPEG is not supported", info.data_precision);
    }
    check_complete();
  }

  Undecoded undecoded() const override {
    const jpeg_decompress_struct& info = jpeg_.info;
    const bool is_baseline = info.progressive_mode == FALSE && info.arith_code == FALSE &&
                             !is_lossless() && info.comps_in_scan == info.num_components;
    const bool has_usual_colors =
        info.jpeg_color_space == JCS_YCbCr || info.jpeg_color_space == JCS_GRAYSCALE;
    return is_baseline && has_usual_colors ? Undecoded(file_) : Undecoded();
  }

 private:
  bool is_lossless() const {
    const jpeg_decompress_struct& info = jpeg_.info;
    return info.progressive_mode == FALSE && info.Ss != 0 && info.Se == 0;
  }

  Orientation orientation() const {
    std::span<const uint8_t> exif;
    std::string_view xmp;
    for (const auto* marker = jpeg_.info.marker_list; marker != nullptr; marker = marker->next) {
      const ByteReader segment{{marker->data, marker->data_length}};
      if (exif.empty() && segment.matches(0, "Exif\0\0"sv)) exif = segment.bytes;
      if (segment.matches(0, "http://ns.adobe.com/xap/1.0/")) xmp = as_text(segment.bytes);
    }
    return read_orientation(exif, xmp);
  }

  // Decoding stops at the window's last row, which may come before the cut.
  void check_complete() const {
    constexpr auto kEndOfImage = "\xFF\xD9"sv;
    const auto scans = as_text({jpeg_.info.src->next_input_byte, jpeg_.info.src->bytes_in_buffer});
    if (scans.rfind(kEndOfImage) == std::string_view::npos) fail_cut_off("JPEG");
  }

  Rows decode(Rect window, int reduction) override {
    jpeg_decompress_struct& info = jpeg_.info;
    const bool can_skip = !is_lossless();
    const PixelLayout layout = info.out_color_space == JCS_GRAYSCALE ? kGrey : kRgbx;
    if (info.out_color_space == JCS_RGB) info.out_color_space = JCS_EXT_RGBX;
    if (info.out_color_space == JCS_UNKNOWN) {
      fail(ErrorCode::unsupported, "a JPEG with {} channels is not supported", info.num_components);
    }
    jpeg_.needed_rows = window.bottom() * reduction;
    info.scale_denom = static_cast<unsigned>(reduction);
    // Chroma upsampling at the edge of a cropped decode differs from that of the whole picture.
    const int margin = info.max_h_samp_factor > 1 ? 2 * info.max_h_samp_factor : 0;
    JDIMENSION left = can_skip ? std::max(window.left - margin, 0) : 0;
    jpeg_.call([&] {
      jpeg_start_decompress(&info);
      JDIMENSION width = std::min<JDIMENSION>(window.right() + margin, info.output_width) - left;
      if (can_skip) jpeg_crop_scanline(&info, &left, &width);
    });
    return std::make_unique<JpegRows>(jpeg_, window, layout, window.left - static_cast<int>(left),
                                      can_skip);
  }

  SharedBytes file_;
  Decompressor jpeg_;
};

}  // namespace

std::unique_ptr<Decoder> open_jpeg(SharedBytes file, const Limits& limits) {
  return std::make_unique<JpegDecoder>(std::move(file), limits);
}

}  // namespace inferry
