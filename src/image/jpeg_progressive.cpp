#include "image/jpeg_progressive.hpp"

#include <cstring>
#include <exception>

#include "core/byte_reader.hpp"

namespace inferry {

jvirt_barray_ptr CoefficientStore::request(JDIMENSION blocks_in_row, JDIMENSION rows) noexcept {
  try {
    Array& array = arrays_.emplace_back(Buffer(sizeof(JBLOCK) * blocks_in_row * rows),
                                        std::vector<JBLOCKROW>(rows));
    for (size_t y = 0; y < rows; ++y)
      array.rows[y] = reinterpret_cast<JBLOCKROW>(array.memory.data()) + y * blocks_in_row;
    return reinterpret_cast<jvirt_barray_ptr>(&array);
  } catch (const std::exception&) {
    return nullptr;
  }
}

JBLOCKARRAY CoefficientStore::access(jvirt_barray_ptr handle, JDIMENSION first_row,
                                     JDIMENSION count) noexcept {
  Array& array = *reinterpret_cast<Array*>(handle);
  const size_t end = size_t{first_row} + count;
  if (end > array.rows.size()) return nullptr;
  // At first use, when the row is about to be in the CPU's cache anyway.
  for (; array.zeroed_rows < end; ++array.zeroed_rows)
    std::memset(array.rows[array.zeroed_rows], 0, array.memory.size() / array.rows.size());
  return array.rows.data() + first_row;
}

void skip_rest_of_scan(jpeg_source_mgr& source) {
  const std::string_view rest = as_text({source.next_input_byte, source.bytes_in_buffer});
  // Inside a scan, a zero follows each 0xFF.
  size_t marker = rest.find('\xFF');
  while (marker < rest.size() - 1 && rest[marker + 1] == 0) marker = rest.find('\xFF', marker + 2);
  if (marker == std::string_view::npos) return;
  source.next_input_byte += marker;
  source.bytes_in_buffer -= marker;
}

}  // namespace inferry
