#include "runtime/onnx_outline.hpp"
#include "targets.hpp"

extern "C" int LLVMFuzzerTestOneInput(const uint8_t* data, size_t size) {
  inferry::fuzz::accepts([&] { return inferry::OnnxOutline({data, size}); });
  return 0;
}
