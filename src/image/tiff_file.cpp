#include "image/tiff_file.hpp"

#include <cstdio>

#include "core/byte_reader.hpp"
#include "image/decoder.hpp"

namespace inferry {
namespace {

std::string formatted(const char* format, va_list values) {
  std::array<char, 256> text{};
  return std::vsnprintf(text.data(), text.size(), format, values) < 0 ? format : text.data();
}

TiffFile& file_of(thandle_t handle) { return *static_cast<TiffFile*>(handle); }

}  // namespace

TiffFile::TiffFile(SharedBytes file, int64_t max_allocation) : file_(std::move(file)) {
  const std::unique_ptr<TIFFOpenOptions, decltype(&TIFFOpenOptionsFree)> options(
      TIFFOpenOptionsAlloc(), TIFFOpenOptionsFree);
  if (!options) throw std::bad_alloc();
  TIFFOpenOptionsSetErrorHandlerExtR(options.get(), on_error, this);
  TIFFOpenOptionsSetWarningHandlerExtR(options.get(), on_warning, this);
  TIFFOpenOptionsSetMaxSingleMemAlloc(options.get(), max_allocation);

  const auto read = [](thandle_t handle, void* destination, tmsize_t size) -> tmsize_t {
    TiffFile& self = file_of(handle);
    const auto part = ByteReader{self.file_.bytes}.span(self.position_, size);
    std::ranges::copy(part, static_cast<uint8_t*>(destination));
    self.position_ += part.size();
    return std::ssize(part);
  };
  const auto seek = [](thandle_t handle, toff_t offset, int origin) -> toff_t {
    TiffFile& self = file_of(handle);
    if (origin != SEEK_SET) offset += origin == SEEK_CUR ? self.position_ : self.file_.bytes.size();
    return self.position_ = offset;
  };
  const auto map = [](thandle_t handle, void** data, toff_t* size) {
    *data = const_cast<uint8_t*>(file_of(handle).file_.bytes.data());
    *size = file_of(handle).file_.bytes.size();
    return 1;
  };
  tiff_.reset(TIFFClientOpenExt(
      "picture", "r", this, read, [](thandle_t, void*, tmsize_t) -> tmsize_t { return -1; }, seek,
      [](thandle_t) { return 0; },
      [](thandle_t handle) -> toff_t { return file_of(handle).file_.bytes.size(); }, map,
      [](thandle_t, void*, toff_t) {}, options.get()));
  // Errors that did not stop the opening concern tags that we do not read.
  if (tiff_) damage_.clear();
  check(tiff_ != nullptr);
  check_complete();
}

void TiffFile::check_complete() const {
  const uint32_t count =
      TIFFIsTiled(handle()) != 0 ? TIFFNumberOfTiles(handle()) : TIFFNumberOfStrips(handle());
  for (uint32_t i = 0; i < count; ++i) {
    if (!ByteReader{file_.bytes}.holds(TIFFGetStrileOffset(handle(), i),
                                       TIFFGetStrileByteCount(handle(), i)))
      fail_cut_off("TIFF");
  }
}

void TiffFile::check(bool succeeded) const {
  if (!succeeded || !damage_.empty())
    fail_damaged("TIFF", damage_.empty() ? "it cannot be decoded" : damage_);
}

int TiffFile::on_error(TIFF* /*tiff*/, void* self, const char* /*module*/, const char* format,
                       va_list values) {
  file_of(self).damage_ = formatted(format, values);
  return 1;
}

int TiffFile::on_warning(TIFF* /*tiff*/, void* self, const char* /*module*/, const char* format,
                         va_list values) {
  const std::string text = formatted(format, values);
  if (text.starts_with("Sum of Photometric")) file_of(self).has_undeclared_samples_ = true;
  // The fax and JPEG codecs only warn when their data runs out or is corrupt.
  for (const char* sign : {"Premature", "premature", "Line length mismatch", "bad Huffman",
                           "Corrupt JPEG data: found"}) {
    if (text.find(sign) != std::string::npos) file_of(self).damage_ = text;
  }
  return 1;
}

}  // namespace inferry
