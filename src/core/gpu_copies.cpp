#include "core/gpu_copies.hpp"

#include <set>

#include "core/driver.hpp"
#include "core/fail.hpp"
#include "core/gpu.hpp"

namespace inferry {
namespace {

Tensor pinned_copy(Gpu& gpu, const Tensor& on_host, DType dtype) {
  Tensor pinned = gpu.pinned(on_host.shape(), dtype);
  pinned.copy_from(on_host);
  return pinned;
}

void copy_bytes(const Gpu& gpu, const Tensor& to, const Tensor& from) {
  gpu.driver().copy(to.address(), from.address(), to.nbytes(), gpu.stream());
}

void copy_strided(const Gpu& gpu, const Tensor& to, const Tensor& from) {
  if (to.rank() > kernels::StridedCopy::kMaxRank) {
    for (int64_t i = 0; i < to.shape()[0]; ++i)
      copy_strided(gpu, to.select(0, i), from.select(0, i));
    return;
  }
  kernels::StridedCopy copy{.to = to.address(),
                            .from = from.address(),
                            .item_bytes = static_cast<int>(item_size(to.dtype())),
                            .rank = to.rank(),
                            .count = to.size()};
  std::ranges::copy(to.shape(), copy.shape.begin());
  std::ranges::copy(to.strides(), copy.to_strides.begin());
  std::ranges::copy(from.strides(), copy.from_strides.begin());
  gpu.launch({.arguments = copy, .blocks = kernels::blocks_for(copy.count)});
}

}  // namespace

void copy_to_gpu(const Tensor& destination, const Tensor& source) {
  Gpu& gpu = Gpu::of(destination.device());
  if (source.device().is_cpu()) {
    const Tensor pinned = pinned_copy(gpu, source, destination.dtype());
    destination.is_contiguous() ? copy_bytes(gpu, destination, pinned)
                                : copy_strided(gpu, destination, gpu.upload(pinned));
    return;
  }
  if (source.device() != destination.device()) {
    fail(ErrorCode::invalid_argument, "expected a tensor on {}, got one on {}",
         to_string(destination.device()), to_string(source.device()));
  }
  if (source.dtype() != destination.dtype()) {
    fail(ErrorCode::unsupported, "cannot cast {} to {} on {}", to_string(source.dtype()),
         to_string(destination.dtype()), to_string(source.device()));
  }
  destination.is_contiguous() && source.is_contiguous() ? copy_bytes(gpu, destination, source)
                                                        : copy_strided(gpu, destination, source);
}

Tensor to_gpu(const Tensor& on_host, Device device) {
  Gpu& gpu = Gpu::of(device);
  return gpu.upload(pinned_copy(gpu, on_host, on_host.dtype()));
}

std::vector<Tensor> to_host(std::span<const Tensor> tensors) {
  std::vector<Tensor> copies(tensors.begin(), tensors.end());
  std::set<Gpu*> copying;
  for (Tensor& tensor : copies) {
    if (tensor.device().is_cpu()) continue;
    Gpu& gpu = **copying.insert(&Gpu::of(tensor.device())).first;
    const Tensor pinned = gpu.pinned(tensor.shape(), tensor.dtype());
    copy_bytes(gpu, pinned, tensor.contiguous());
    tensor = pinned;
  }
  for (Gpu* gpu : copying) gpu->synchronize();
  // Pinned memory is too scarce for results that the caller may hold on to.
  for (size_t i = 0; i < copies.size(); ++i) {
    if (!tensors[i].device().is_cpu()) copies[i] = copies[i].clone();
  }
  return copies;
}

}  // namespace inferry
