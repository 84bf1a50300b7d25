// The custom operator test.Addresses for ONNX Runtime.

#define ORT_API_MANUAL_INIT
#include <onnxruntime_cxx_api.h>
#include <onnxruntime_lite_custom_op.h>

#include "addresses.hpp"

namespace {

void addresses(const Ort::Custom::Tensor<int32_t>& input, Ort::Custom::Tensor<int32_t>& output) {
  write_addresses(input.Data(), output.Allocate(input.Shape()));
}

}  // namespace

extern "C" __attribute__((visibility("default"))) OrtStatus* RegisterCustomOps(
    OrtSessionOptions* options, const OrtApiBase* base) {
  Ort::InitApi(base->GetApi(ORT_API_VERSION));
  static const auto* const operation =
      Ort::Custom::CreateLiteCustomOp("Addresses", "CPUExecutionProvider", addresses);
  static OrtCustomOpDomain* const domain = [] {
    Ort::CustomOpDomain created("test");
    created.Add(operation);
    return created.release();
  }();
  return Ort::GetApi().AddCustomOpDomain(options, domain);
}
