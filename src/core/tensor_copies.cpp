#include "core/elements.hpp"
#include "core/fail.hpp"
#include "core/gpu_copies.hpp"

namespace inferry {
namespace {

template <class To, class From>
void copy_run(void* destination, const void* source, const ElementRun& run) {
  To* to = static_cast<To*>(destination) + run.offset[0];
  const From* from = static_cast<const From*>(source) + run.offset[1];
  if constexpr (std::is_same_v<To, From>) {
    if (run.stride[0] == 1 && run.stride[1] == 1) {
      std::copy_n(from, run.length, to);
      return;
    }
  }
  for (int64_t i = 0; i < run.length; ++i) {
    to[i * run.stride[0]] = convert_element<To>(from[i * run.stride[1]]);
  }
}

using CopyRun = void (*)(void*, const void*, const ElementRun&);

CopyRun run_copier(DType to, DType from) {
  CopyRun copier = nullptr;
  visit_dtype(to, [&]<class To>() {
    visit_dtype(from, [&]<class From>() {
      if constexpr (std::is_same_v<To, std::string> == std::is_same_v<From, std::string>) {
        copier = &copy_run<To, From>;
      }
    });
  });
  if (copier == nullptr)
    fail(ErrorCode::invalid_argument, "cannot cast {} to {}", to_string(from), to_string(to));
  return copier;
}

/// The addresses from a tensor's lowest element to just past its highest.
std::pair<intptr_t, intptr_t> extent(const Tensor& tensor) {
  const auto item = static_cast<int64_t>(item_size(tensor.dtype()));
  auto low = reinterpret_cast<intptr_t>(tensor.address());
  intptr_t high = low + item;
  for (size_t axis = 0; axis < tensor.shape().size(); ++axis) {
    const int64_t reach = (tensor.shape()[axis] - 1) * tensor.strides()[axis] * item;
    (reach < 0 ? low : high) += reach;
  }
  return {low, high};
}

bool may_overlap(const Tensor& first, const Tensor& second) {
  if (first.size() == 0) return false;
  return extent(first).first < extent(second).second && extent(second).first < extent(first).second;
}

void copy_elements(const Tensor& destination, const Tensor& source) {
  if (!destination.device().is_cpu()) {
    copy_to_gpu(destination, source);
    return;
  }
  const CopyRun copy = run_copier(destination.dtype(), source.dtype());
  for_each_run(destination, source,
               [&](const ElementRun& run) { copy(destination.address(), source.address(), run); });
}

}  // namespace

void Tensor::copy_from(const Tensor& source) const {
  if (source.shape_ != shape_) {
    fail(ErrorCode::invalid_argument, "cannot copy shape {} into shape {}",
         to_string(source.shape_), to_string(shape_));
  }
  if (read_only_) fail(ErrorCode::invalid_argument, "the tensor is read-only");
  if (device_.is_cpu()) source.check_access(source.dtype_, false);
  copy_elements(*this, may_overlap(*this, source) ? source.clone() : source);
}

Tensor Tensor::clone() const {
  Tensor copy = empty(shape_, dtype_, device_);
  copy_elements(copy, *this);
  return copy;
}

Tensor Tensor::to(Device device) const {
  if (device == device_) return *this;
  const Tensor on_host = to_host({this, 1})[0];
  return device.is_cpu() ? on_host : to_gpu(on_host, device);
}

Tensor Tensor::contiguous() const { return is_contiguous() ? *this : clone(); }

Tensor Tensor::cast(DType dtype) const {
  if (dtype == dtype_) return *this;
  Tensor converted = empty(shape_, dtype, device_);
  converted.copy_from(*this);
  return converted;
}

}  // namespace inferry
