#define ORT_API_MANUAL_INIT
#include <onnxruntime_cxx_api.h>

#include <cstdlib>
#include <mutex>
#include <ranges>

#include "core/shared_library.hpp"
#include "dtype_table.hpp"
#include "inferry/engine.hpp"

namespace inferry {
namespace {

// The oldest API that has everything used here, so that older libraries work too.
constexpr uint32_t kApiVersion = 20;

constexpr DTypeTable<ONNXTensorElementDataType> kTypes{
    {ONNX_TENSOR_ELEMENT_DATA_TYPE_BOOL, ONNX_TENSOR_ELEMENT_DATA_TYPE_INT8,
     ONNX_TENSOR_ELEMENT_DATA_TYPE_INT16, ONNX_TENSOR_ELEMENT_DATA_TYPE_INT32,
     ONNX_TENSOR_ELEMENT_DATA_TYPE_INT64, ONNX_TENSOR_ELEMENT_DATA_TYPE_UINT8,
     ONNX_TENSOR_ELEMENT_DATA_TYPE_UINT16, ONNX_TENSOR_ELEMENT_DATA_TYPE_UINT32,
     ONNX_TENSOR_ELEMENT_DATA_TYPE_UINT64, ONNX_TENSOR_ELEMENT_DATA_TYPE_FLOAT16,
     ONNX_TENSOR_ELEMENT_DATA_TYPE_BFLOAT16, ONNX_TENSOR_ELEMENT_DATA_TYPE_FLOAT,
     ONNX_TENSOR_ELEMENT_DATA_TYPE_DOUBLE, ONNX_TENSOR_ELEMENT_DATA_TYPE_STRING}};

TensorInfo describe(const std::string& name, const Ort::TypeInfo& type) {
  if (type.GetONNXType() != ONNX_TYPE_TENSOR)
    throw Error(ErrorCode::unsupported,
                "'" + name + "' is a sequence, map or optional, not a tensor");
  const auto tensor = type.GetTensorTypeAndShapeInfo();
  TensorInfo info{.name = name, .dtype = kTypes.to_dtype(tensor.GetElementType(), name)};
  // No dimensions may also mean an unknown rank.
  if (tensor.GetDimensionsCount() == 0) return info;
  auto& shape = info.shape.emplace();
  const auto names = tensor.GetSymbolicDimensions();
  for (const int64_t size : tensor.GetShape())
    shape.push_back({std::max(size, Dimension::kDynamic), names[shape.size()]});
  return info;
}

Ort::SessionOptions session_options(const LoadOptions& options) {
  Ort::SessionOptions session;
  session.SetIntraOpNumThreads(options.threads / options.streams);
  // It would keep a plan for every input shape that it has ever seen.
  session.DisableMemPattern();
  // Its threads would otherwise go on spinning while the next picture is decoded.
  session.AddConfigEntry("session.force_spinning_stop", "1");
  for (const auto& [key, value] : options.options) {
    if (key == "custom_op_libraries") {
      for (const auto path : std::views::split(value, ':'))
        session.RegisterCustomOpsLibrary(std::string(path.begin(), path.end()).c_str());
    } else if (key == "optimize" && (value == "0" || value == "1")) {
      session.SetGraphOptimizationLevel(value == "0" ? ORT_DISABLE_ALL : ORT_ENABLE_ALL);
    } else if (key.find('.') != std::string::npos) {
      session.AddConfigEntry(key.c_str(), value.c_str());
    } else {
      throw Error(ErrorCode::invalid_argument,
                  "unknown onnxruntime option '" + key +
                      "' (valid: custom_op_libraries, optimize as 0 or 1, and its session.* and "
                      "other dotted keys)");
    }
  }
  return session;
}

/// Shares the tensor's memory, except for strings, which ONNX Runtime must own.
Ort::Value to_value(const Tensor& tensor, const Ort::MemoryInfo& cpu) {
  const Shape& shape = tensor.shape();
  if (tensor.dtype() != DType::bytes) {
    return Ort::Value::CreateTensor(cpu, tensor.address(), static_cast<size_t>(tensor.nbytes()),
                                    shape.data(), shape.size(), kTypes.from(tensor.dtype()));
  }
  auto value = Ort::Value::CreateTensor(Ort::AllocatorWithDefaultOptions(), shape.data(),
                                        shape.size(), kTypes.from(DType::bytes));
  size_t index = 0;
  for (const std::string& text : tensor.values<const std::string>()) {
    std::ranges::copy(text, value.GetResizedStringTensorElementBuffer(index++, text.size()));
  }
  return value;
}

Tensor to_tensor(Ort::Value value, DType dtype) {
  Shape shape = value.GetTensorTypeAndShapeInfo().GetShape();
  if (dtype == DType::bytes) {
    Tensor tensor = Tensor::empty(std::move(shape), dtype);
    size_t index = 0;
    for (std::string& text : tensor.values<std::string>())
      text = value.GetStringTensorElement(index++);
    return tensor;
  }
  void* data = value.GetTensorMutableRawData();
  return Tensor::borrow(data, std::move(shape), dtype,
                        {.owner = std::make_shared<Ort::Value>(std::move(value))});
}

class OrtNetwork final : public Network {
 public:
  explicit OrtNetwork(Ort::Session session) : session_(std::move(session)) {
    const Ort::AllocatorWithDefaultOptions allocator;
    for (size_t i = 0; i < session_.GetInputCount(); ++i) {
      input_names_.push_back(
          owned_names_.emplace_back(session_.GetInputNameAllocated(i, allocator)).get());
      inputs.push_back(describe(input_names_.back(), session_.GetInputTypeInfo(i)));
    }
    for (size_t i = 0; i < session_.GetOutputCount(); ++i) {
      output_names_.push_back(
          owned_names_.emplace_back(session_.GetOutputNameAllocated(i, allocator)).get());
      outputs.push_back(describe(output_names_.back(), session_.GetOutputTypeInfo(i)));
    }
  }

  void run(std::span<const Tensor> given, std::vector<Output>& results) override {
    std::vector<Ort::Value> values;
    values.reserve(given.size() + results.size());
    for (const Tensor& tensor : given) values.push_back(to_value(tensor, cpu_));
    for (const Output& result : results)
      values.push_back(result.tensor ? to_value(*result.tensor, cpu_) : Ort::Value(nullptr));
    Ort::Value* produced = values.data() + given.size();
    session_.Run(Ort::RunOptions(nullptr), input_names_.data(), values.data(), given.size(),
                 output_names_.data(), produced, results.size());
    for (size_t i = 0; i < results.size(); ++i) {
      if (!results[i].tensor)
        results[i].tensor =
            to_tensor(std::move(produced[i]), outputs[i].dtype.value_or(DType::float32));
    }
  }

 private:
  Ort::Session session_;
  Ort::MemoryInfo cpu_ = Ort::MemoryInfo::CreateCpu(OrtArenaAllocator, OrtMemTypeDefault);
  std::vector<Ort::AllocatedStringPtr> owned_names_;
  std::vector<const char*> input_names_;
  std::vector<const char*> output_names_;
};

class OrtEngine final : public Engine {
 public:
  explicit OrtEngine(std::string library)
      : library_(library.empty() ? "libonnxruntime.so.1" : std::move(library)) {}

  std::vector<std::string> formats() const override { return {"onnx", "ort"}; }

  void check_available() override {
    const std::scoped_lock lock(mutex_);
    if (environment_ != nullptr) return;
    // Nothing else stops the event that ONNX Runtime sends as it starts.
    setenv("ORT_DISABLE_TELEMETRY", "1", 0);  // NOLINT(concurrency-mt-unsafe)
    const SharedLibrary library(library_, ErrorCode::engine_unavailable,
                                "engine onnxruntime is not installed: pip install onnxruntime, or "
                                "set INFERRY_ONNXRUNTIME_LIBRARY to its library");
    INFERRY_IMPORT(library, OrtGetApiBase);
    const OrtApi* api = OrtGetApiBase()->GetApi(kApiVersion);
    if (api == nullptr) {
      throw Error(ErrorCode::engine_unavailable, std::string("ONNX Runtime ") +
                                                     OrtGetApiBase()->GetVersionString() +
                                                     " is too old: install 1.20 or later");
    }
    Ort::InitApi(api);
    // Errors reach the caller as exceptions, so its log is dropped.
    const auto drop = [](void*, OrtLoggingLevel, const char*, const char*, const char*,
                         const char*) {};
    environment_ = Ort::Env(ORT_LOGGING_LEVEL_FATAL, "inferry", drop, nullptr);
    environment_.DisableTelemetryEvents();
  }

  std::unique_ptr<Network> load(const ModelSource& source, const LoadOptions& options) override {
    if (!options.device.is_cpu())
      throw Error(ErrorCode::engine_unavailable,
                  "this version of Inferry runs onnxruntime only on the CPU, not on " +
                      to_string(options.device));
    const Ort::SessionOptions session = session_options(options);
    return std::make_unique<OrtNetwork>(
        source.path.empty()
            ? Ort::Session(environment_, source.bytes.data(), source.bytes.size(), session)
            : Ort::Session(environment_, source.path.c_str(), session));
  }

 private:
  std::string library_;
  std::mutex mutex_;
  Ort::Env environment_{nullptr};
};

}  // namespace
}  // namespace inferry

int inferry_engine_interface_version() { return inferry::kEngineInterfaceVersion; }

inferry::Engine* inferry_create_engine(const char* library) {
  return new inferry::OrtEngine(library);
}
