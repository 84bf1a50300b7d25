#include "targets.hpp"

extern "C" int LLVMFuzzerTestOneInput(const uint8_t* data, size_t size) {
  inferry::fuzz::picture({data, size});
  return 0;
}
