#include "ort/gpu_network.hpp"

#include <algorithm>

#include "inferry/error.hpp"

namespace inferry {

void check_not_out_of_memory(const Ort::Exception& error) {
  const std::string_view message = error.what();
  for (const char* sign : {"Failed to allocate memory", "Available memory of", "out of memory",
                           "_ALLOC_FAILED", "_ALLOCATION_FAILED"}) {
    if (message.find(sign) != std::string_view::npos)
      throw Error(ErrorCode::out_of_memory,
                  std::string("the GPU is out of memory: ") + error.what());
  }
}

OrtGpuNetwork::OrtGpuNetwork(Ort::Session session, Device device)
    : OrtNetwork(std::move(session)),
      device_(device),
      gpu_("Cuda", OrtDeviceAllocator, device.index, OrtMemTypeDefault) {
  on_device = true;
}

/// Only the batch dimension is taken at its name: exporters call a quarter of the height "height".
std::optional<Shape> OrtGpuNetwork::foreseen_shape(const TensorInfo& output,
                                                   std::span<const Tensor> given) const {
  if (!output.shape || output.dtype == DType::bytes) return std::nullopt;
  Shape shape(output.shape->size());
  std::ranges::transform(*output.shape, shape.begin(), &Dimension::size);
  for (size_t i = 0; i < inputs.size() && !shape.empty(); ++i) {
    const std::string& name = output.shape->front().name;
    if (!name.empty() && inputs[i].shape && !inputs[i].shape->empty() &&
        inputs[i].shape->front().name == name)
      shape[0] = given[i].shape()[0];
  }
  return std::ranges::count(shape, Dimension::kDynamic) == 0 ? std::optional(shape) : std::nullopt;
}

std::vector<Output> OrtGpuNetwork::run_bound(std::span<const Tensor> given,
                                             std::vector<Output> results) try {
  const std::scoped_lock lock(mutex_);
  Ort::IoBinding binding(session_);
  for (size_t i = 0; i < given.size(); ++i)
    binding.BindInput(input_name(i), to_value(given[i], memory_of(given[i].dtype())));
  for (size_t i = 0; i < results.size(); ++i) {
    const Ort::MemoryInfo& memory = memory_of(outputs[i].dtype.value_or(DType::float32));
    if (results[i].tensor) {
      binding.BindOutput(output_name(i), to_value(*results[i].tensor, memory));
    } else {
      binding.BindOutput(output_name(i), memory);
    }
  }
  session_.Run(Ort::RunOptions(), binding);
  std::vector<Ort::Value> values = binding.GetOutputValues();
  for (size_t i = 0; i < results.size(); ++i) {
    const DType dtype = outputs[i].dtype.value_or(DType::float32);
    if (!results[i].tensor)
      results[i].tensor = to_tensor(std::move(values[i]), dtype, place_of(dtype));
  }
  return results;
} catch (const Ort::Exception& error) {
  check_not_out_of_memory(error);
  throw;
}

void OrtGpuNetwork::run(std::span<const Tensor> given, std::vector<Output>& results) {
  std::vector<Tensor> placed;
  placed.reserve(given.size());
  for (const Tensor& tensor : given) placed.push_back(tensor.to(place_of(tensor.dtype())));
  std::vector<Output> bound = results;
  bool has_foreseen = false;
  for (size_t i = 0; i < bound.size() && trusts_shapes_; ++i) {
    const auto shape = foreseen_shape(outputs[i], given);
    if (bound[i].tensor || !shape) continue;
    bound[i].tensor = Tensor::empty(*shape, outputs[i].dtype.value_or(DType::float32), device_);
    has_foreseen = true;
  }
  try {
    bound = run_bound(placed, std::move(bound));
  } catch (const Ort::Exception&) {
    if (!has_foreseen) throw;
    bound = run_bound(placed, results);
    trusts_shapes_ = false;
  }
  const bool stays =
      std::ranges::any_of(given, [](const Tensor& tensor) { return !tensor.device().is_cpu(); });
  for (size_t i = 0; i < results.size(); ++i) {
    if (!results[i].tensor) results[i].tensor = stays ? *bound[i].tensor : bound[i].tensor->to({});
  }
}

}  // namespace inferry
