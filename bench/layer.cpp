// Calls of one model with a float input and output, through a Session and through each engine's own
// API.

#define ORT_API_MANUAL_INIT
#include <onnxruntime_cxx_api.h>

#include "inferry/inferry.hpp"
#include "openvino/api.hpp"

using namespace inferry;

namespace {

using Call = std::function<void()>;

Call through_onnxruntime(const char* model, const char* library_path, const Session& described,
                         const Tensor& input) {
  const SharedLibrary library(library_path, ErrorCode::engine_unavailable, "no ONNX Runtime");
  INFERRY_IMPORT(library, OrtGetApiBase);
  Ort::InitApi(OrtGetApiBase()->GetApi(ORT_API_VERSION));
  static const auto* const environment = new Ort::Env;
  Ort::SessionOptions options;
  options.SetIntraOpNumThreads(1);
  const auto cpu = std::make_shared<Ort::MemoryInfo>(
      Ort::MemoryInfo::CreateCpu(OrtArenaAllocator, OrtMemTypeDefault));
  return [=, session = std::make_shared<Ort::Session>(*environment, model, options),
          names = std::array{described.inputs()[0].name, described.outputs()[0].name}] {
    const auto value = Ort::Value::CreateTensor(*cpu, input.data<float>(), input.size(),
                                                input.shape().data(), input.shape().size());
    const std::array pointers = {names[0].c_str(), names[1].c_str()};
    Ort::Value output(nullptr);
    session->Run(Ort::RunOptions(nullptr), pointers.data(), &value, 1, &pointers[1], &output, 1);
  };
}

Call through_openvino(const char* model, const char* library_path, const Tensor& input) {
  static const OpenvinoApi ov(library_path);
  const std::shared_ptr<ov_core_t> core = ov.make(ov.ov_core_free, ov.ov_core_create);
  const auto read = ov.make(ov.ov_model_free, ov.ov_core_read_model, core.get(), model, nullptr);
  const std::array<ov_property_t, 3> settings = {{{"INFERENCE_NUM_THREADS", "1"},
                                                  {"INFERENCE_PRECISION_HINT", "f32"},
                                                  {"ENABLE_CPU_PINNING", "NO"}}};
  const auto compiled = ov.make(ov.ov_compiled_model_free, ov.ov_core_compile_model_props,
                                core.get(), read.get(), "CPU", settings.size(), settings.data());
  const std::shared_ptr<ov_infer_request_t> request =
      ov.make(ov.ov_infer_request_free, ov.ov_compiled_model_create_infer_request, compiled.get());
  return [core, request, input] {
    const ov_shape_t shape{input.rank(), const_cast<int64_t*>(input.shape().data())};
    const auto tensor =
        ov.make(ov.ov_tensor_free, ov.ov_tensor_create_from_host_ptr, F32, shape, input.address());
    ov.check(ov.ov_infer_request_set_input_tensor_by_index(request.get(), 0, tensor.get()));
    ov.check(ov.ov_infer_request_infer(request.get()));
    ov.make(ov.ov_tensor_free, ov.ov_infer_request_get_output_tensor_by_index, request.get(), 0);
  };
}

}  // namespace

extern "C" {

/// Through the engine's own API if `library` is not empty.
INFERRY_API void* new_call(const char* model, const char* engine, const char* library, int rank,
                           const int64_t* shape) {
  const Session session(model, {.engine = engine, .threads = 1});
  const Tensor input = Tensor::zeros({shape, shape + rank}, DType::float32);
  if (*library == '\0')
    return new Call(
        [session, inputs = TensorMap{{session.inputs()[0].name, input}}] { session.run(inputs); });
  return new Call(session.engine() == "openvino"
                      ? through_openvino(model, library, input)
                      : through_onnxruntime(model, library, session, input));
}

INFERRY_API void repeat_call(void* call, int times) {
  for (int i = 0; i < times; ++i) (*static_cast<Call*>(call))();
}
}
