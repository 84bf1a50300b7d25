#pragma once

#include "inferry/tensor.hpp"

namespace inferry {

/// From the host, or from the same GPU and dtype. The two have one shape and do not overlap.
void copy_to_gpu(const Tensor& destination, const Tensor& source);

Tensor to_gpu(const Tensor& on_host, Device device);

/// The tensors on the host, after one wait for each GPU.
std::vector<Tensor> to_host(std::span<const Tensor> tensors);

}  // namespace inferry
