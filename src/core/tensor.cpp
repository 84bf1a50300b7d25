#include "inferry/tensor.hpp"

#include <cstring>
#include <numeric>

#include "core/buffer.hpp"
#include "core/fail.hpp"
#include "core/gpu.hpp"

namespace inferry {
namespace {

constexpr size_t kMaxRank = 64;

Shape row_major_strides(const Shape& shape) {
  Shape strides(shape.size());
  int64_t stride = 1;
  for (size_t axis = shape.size(); axis-- > 0;) {
    strides[axis] = stride;
    stride *= std::max<int64_t>(shape[axis], 1);
  }
  return strides;
}

void check_strides(const Shape& shape, const Shape& strides, DType dtype) {
  bool valid = strides.size() == shape.size();
  int64_t span = 0;
  for (size_t axis = 0; valid && axis < shape.size(); ++axis) {
    int64_t reach = 0;
    valid = !__builtin_mul_overflow(strides[axis], strides[axis] < 0 ? -shape[axis] : shape[axis],
                                    &reach) &&
            !__builtin_add_overflow(span, reach, &span);
  }
  if (!valid || __builtin_mul_overflow(span, item_size(dtype), &span)) {
    fail(ErrorCode::invalid_argument, "strides {} do not fit shape {}", to_string(strides),
         to_string(shape));
  }
}

}  // namespace

std::string to_string(const Shape& shape) {
  std::string text = "[";
  for (const int64_t size : shape) text += (text.size() > 1 ? ", " : "") + std::to_string(size);
  return text + "]";
}

int64_t byte_size(const Shape& shape, DType dtype) {
  if (shape.size() > kMaxRank) {
    fail(ErrorCode::limit_exceeded, "a tensor has at most {} dimensions, got {}", kMaxRank,
         shape.size());
  }
  auto bytes = static_cast<int64_t>(item_size(dtype));
  bool is_empty = false;
  for (const int64_t size : shape) {
    if (size < 0)
      fail(ErrorCode::invalid_argument, "shape {} has a negative size", to_string(shape));
    // The other sizes of an empty tensor still make its strides, so they must not overflow either.
    is_empty |= size == 0;
    if (__builtin_mul_overflow(bytes, std::max<int64_t>(size, 1), &bytes)) {
      fail(ErrorCode::limit_exceeded, "a {} tensor of shape {} overflows 64 bits", to_string(dtype),
           to_string(shape));
    }
  }
  return is_empty ? 0 : bytes;
}

Tensor Tensor::empty(Shape shape, DType dtype, Device device) {
  if (!device.is_cpu()) return Gpu::of(device).empty(std::move(shape), dtype);
  const auto bytes = static_cast<size_t>(byte_size(shape, dtype));
  if (dtype == DType::bytes) {
    auto strings = about("a tensor of byte strings", [&] {
      return std::make_shared<std::vector<std::string>>(bytes / sizeof(std::string));
    });
    return borrow(strings->data(), std::move(shape), dtype, {.owner = strings});
  }
  auto buffer = std::make_shared<Buffer>(bytes);
  return borrow(buffer->data(), std::move(shape), dtype, {.owner = buffer});
}

Tensor Tensor::zeros(Shape shape, DType dtype, Device device) {
  Tensor tensor = empty(std::move(shape), dtype, device);
  if (!device.is_cpu()) {
    Gpu::of(device).clear(tensor);
  } else if (dtype != DType::bytes) {
    std::memset(tensor.data_, 0, static_cast<size_t>(tensor.nbytes()));
  }
  return tensor;
}

Tensor Tensor::borrow(void* data, Shape shape, DType dtype, Borrowed memory) {
  if (byte_size(shape, dtype) > 0 && data == nullptr) {
    fail(ErrorCode::invalid_argument, "a tensor of shape {} cannot borrow a null pointer",
         to_string(shape));
  }
  if (reinterpret_cast<uintptr_t>(data) % std::min(item_size(dtype), sizeof(void*)) != 0) {
    fail(ErrorCode::invalid_argument, "borrowed memory is not aligned for {}", to_string(dtype));
  }
  if (memory.strides.empty()) {
    memory.strides = row_major_strides(shape);
  } else {
    check_strides(shape, memory.strides, dtype);
  }
  if (!memory.device.is_cpu() && memory.owner)
    memory.owner = Gpu::outliving_work(memory.device, std::move(memory.owner));
  return {data, std::move(shape), dtype, std::move(memory)};
}

Tensor::Tensor(void* data, Shape shape, DType dtype, Borrowed memory)
    : owner_(std::move(memory.owner)),
      data_(data),
      shape_(std::move(shape)),
      strides_(std::move(memory.strides)),
      dtype_(dtype),
      device_(memory.device),
      read_only_(memory.read_only) {}

int64_t Tensor::size() const {
  return std::accumulate(shape_.begin(), shape_.end(), int64_t{1}, std::multiplies());
}

bool Tensor::is_contiguous() const {
  int64_t expected = 1;
  for (size_t axis = shape_.size(); axis-- > 0;) {
    if (shape_[axis] != 1 && strides_[axis] != expected) return size() == 0;
    expected *= shape_[axis];
  }
  return true;
}

void Tensor::check_access(DType dtype, bool writing) const {
  if (!device_.is_cpu()) {
    fail(ErrorCode::invalid_argument, "the host cannot read a tensor on {}; copy it with to()",
         to_string(device_));
  }
  if (dtype != dtype_) {
    fail(ErrorCode::invalid_argument, "expected a {} tensor, got {}", to_string(dtype),
         to_string(dtype_));
  }
  if (writing && read_only_) fail(ErrorCode::invalid_argument, "the tensor is read-only");
}

void Tensor::check_contiguous(const char* operation) const {
  if (is_contiguous()) return;
  fail(ErrorCode::invalid_argument,
       "{}: shape {} with strides {} is not contiguous; call contiguous() first", operation,
       to_string(shape_), to_string(strides_));
}

}  // namespace inferry
