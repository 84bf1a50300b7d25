#pragma once

#include <cstdio>  // jpeglib.h needs it first.

#include <jpeglib.h>

#include <deque>
#include <vector>

#include "core/buffer.hpp"

namespace inferry {

/// Holds the coefficients of a JPEG of several scans in pooled memory. libjpeg would take tens of
/// megabytes from malloc for each picture.
class CoefficientStore {
 public:
  /// For libjpeg's `request_virt_barray`. Null if there is no memory.
  jvirt_barray_ptr request(JDIMENSION blocks_in_row, JDIMENSION rows) noexcept;
  /// For its `access_virt_barray`. Null if the rows are not in the array.
  static JBLOCKARRAY access(jvirt_barray_ptr handle, JDIMENSION first_row,
                            JDIMENSION count) noexcept;

 private:
  struct Array {
    Buffer memory;
    std::vector<JBLOCKROW> rows;
    size_t zeroed_rows = 0;
  };

  std::deque<Array> arrays_;
};

/// Moves the input to the end of the current scan, which libjpeg then takes as cut short.
void skip_rest_of_scan(jpeg_source_mgr& source);

}  // namespace inferry
