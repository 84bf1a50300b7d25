#include "core/byte_reader.hpp"
#include "image/orientation.hpp"

extern "C" int LLVMFuzzerTestOneInput(const uint8_t* data, size_t size) {
  inferry::read_orientation({data, size}, inferry::as_text({data, size}));
  return 0;
}
