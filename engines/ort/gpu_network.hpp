#pragma once

#include <atomic>
#include <mutex>

#include "ort/network.hpp"

namespace inferry {

/// A session whose providers work on our stream, with its inputs and outputs bound to the GPU.
class OrtGpuNetwork : public OrtNetwork {
 public:
  OrtGpuNetwork(Ort::Session session, Device device);

  void run(std::span<const Tensor> given, std::vector<Output>& results) override;

 private:
  std::optional<Shape> foreseen_shape(const TensorInfo& output,
                                      std::span<const Tensor> given) const;
  /// ONNX Runtime allocates the outputs that have no tensor.
  std::vector<Output> run_bound(std::span<const Tensor> given, std::vector<Output> results);
  Device place_of(DType dtype) const { return dtype == DType::bytes ? Device() : device_; }
  const Ort::MemoryInfo& memory_of(DType dtype) const {
    return dtype == DType::bytes ? cpu_ : gpu_;
  }

  Device device_;
  Ort::MemoryInfo gpu_;
  std::mutex mutex_;  // Runs on one stream share its cuDNN and cuBLAS handles.
  std::atomic<bool> trusts_shapes_ = true;
};

/// Throws out_of_memory if that is what the error says.
void check_not_out_of_memory(const Ort::Exception& error);

}  // namespace inferry
