#pragma once

#include <onnxruntime_cxx_api.h>

#include "inferry/engine.hpp"

namespace inferry {

Ort::Value to_value(const Tensor& tensor, const Ort::MemoryInfo& memory);
Tensor to_tensor(Ort::Value value, DType dtype, Device device);

class OrtNetwork : public Network {
 public:
  explicit OrtNetwork(Ort::Session session);

  void run(std::span<const Tensor> given, std::vector<Output>& results) override;

 protected:
  const char* input_name(size_t index) const { return input_names_[index]; }
  const char* output_name(size_t index) const { return output_names_[index]; }

  Ort::Session session_;
  Ort::MemoryInfo cpu_ = Ort::MemoryInfo::CreateCpu(OrtArenaAllocator, OrtMemTypeDefault);

 private:
  std::vector<Ort::AllocatedStringPtr> owned_names_;
  std::vector<const char*> input_names_;
  std::vector<const char*> output_names_;
};

}  // namespace inferry
