#pragma once

#include <tiffio.h>

#include <string>

#include "core/file.hpp"

namespace inferry {

/// A libtiff handle on bytes in memory, which keeps libtiff's messages instead of printing them.
class TiffFile {
 public:
  TiffFile(SharedBytes file, int64_t max_allocation);
  TiffFile(const TiffFile&) = delete;
  TiffFile& operator=(const TiffFile&) = delete;

  TIFF* handle() const { return tiff_.get(); }

  /// A tag of one value, with the standard's default or else zero.
  template <class T>
  T tag(uint32_t id) const {
    T value{};
    TIFFGetFieldDefaulted(handle(), id, &value);
    return value;
  }

  /// Whether the file has more samples than its tags explain.
  bool has_undeclared_samples() const { return has_undeclared_samples_; }

  /// Throws unless a decoding call succeeded without libtiff making pixels up.
  void check(bool succeeded) const;

 private:
  static int on_error(TIFF* tiff, void* self, const char* module, const char* format,
                      va_list values);
  static int on_warning(TIFF* tiff, void* self, const char* module, const char* format,
                        va_list values);
  void check_complete() const;

  SharedBytes file_;
  uint64_t position_ = 0;
  std::string damage_;
  bool has_undeclared_samples_ = false;
  std::unique_ptr<TIFF, decltype(&TIFFClose)> tiff_{nullptr, TIFFClose};
};

}  // namespace inferry
