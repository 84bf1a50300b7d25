#include "ort/network.hpp"

#include "dtype_table.hpp"

namespace inferry {
namespace {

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

}  // namespace

/// Shares the tensor's memory, except for strings, which ONNX Runtime must own.
Ort::Value to_value(const Tensor& tensor, const Ort::MemoryInfo& memory) {
  const Shape& shape = tensor.shape();
  if (tensor.dtype() != DType::bytes) {
    return Ort::Value::CreateTensor(memory, tensor.address(), static_cast<size_t>(tensor.nbytes()),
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

Tensor to_tensor(Ort::Value value, DType dtype, Device device) {
  Shape shape = value.GetTensorTypeAndShapeInfo().GetShape();
  if (dtype == DType::bytes) {
    Tensor tensor = Tensor::empty(std::move(shape), dtype);
    size_t index = 0;
    for (std::string& text : tensor.values<std::string>())
      text = value.GetStringTensorElement(index++);
    return tensor;
  }
  void* data = value.GetTensorMutableRawData();
  return Tensor::borrow(
      data, std::move(shape), dtype,
      {.owner = std::make_shared<Ort::Value>(std::move(value)), .device = device});
}

OrtNetwork::OrtNetwork(Ort::Session session) : session_(std::move(session)) {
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

void OrtNetwork::run(std::span<const Tensor> given, std::vector<Output>& results) {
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
          to_tensor(std::move(produced[i]), outputs[i].dtype.value_or(DType::float32), {});
  }
}

}  // namespace inferry
