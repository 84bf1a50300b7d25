#include "inferry/dlpack.hpp"

#include <dlpack/dlpack.h>

#include <array>

#include "core/fail.hpp"

namespace inferry {
namespace {

// In the order of DType. Byte strings have no DLPack form.
constexpr std::array kTypeCodes = {kDLBool,   kDLInt,   kDLInt,  kDLInt,  kDLInt,
                                   kDLUInt,   kDLUInt,  kDLUInt, kDLUInt, kDLFloat,
                                   kDLBfloat, kDLFloat, kDLFloat};

DLDataType to_dlpack_type(DType dtype) {
  if (dtype == DType::bytes) fail(ErrorCode::unsupported, "DLPack cannot carry byte strings");
  return {.code = static_cast<uint8_t>(kTypeCodes.at(static_cast<size_t>(dtype))),
          .bits = static_cast<uint8_t>(item_size(dtype) * 8),
          .lanes = 1};
}

DType from_dlpack_type(DLDataType type) {
  for (size_t i = 0; i < kTypeCodes.size(); ++i) {
    const auto dtype = static_cast<DType>(i);
    if (type.code == kTypeCodes[i] && type.bits == item_size(dtype) * 8 && type.lanes == 1)
      return dtype;
  }
  fail(ErrorCode::unsupported, "the DLPack type with code {}, {} bits and {} lanes has no dtype",
       type.code, type.bits, type.lanes);
}

Device from_dlpack_device(DLDevice device) {
  if (device.device_type == kDLCPU || device.device_type == kDLCUDAHost) return {};
  if (device.device_type == kDLCUDA) return {.kind = Device::Kind::cuda, .index = device.device_id};
  fail(ErrorCode::unsupported, "DLPack device type {} is neither the CPU nor CUDA",
       static_cast<int>(device.device_type));
}

template <class Managed>
Managed* export_tensor(const Tensor& source) {
  struct Exported {
    Tensor tensor;
    Managed managed{};
  };
  auto exported = std::make_unique<Exported>(source);
  const Tensor& tensor = exported->tensor;
  exported->managed.dl_tensor = {
      .data = tensor.address(),
      .device = {tensor.device().is_cpu() ? kDLCPU : kDLCUDA, tensor.device().index},
      .ndim = tensor.rank(),
      .dtype = to_dlpack_type(tensor.dtype()),
      .shape = const_cast<int64_t*>(tensor.shape().data()),
      .strides = const_cast<int64_t*>(tensor.strides().data()),
      .byte_offset = 0};
  exported->managed.manager_ctx = exported.get();
  exported->managed.deleter = [](Managed* self) {
    delete static_cast<Exported*>(self->manager_ctx);
  };
  return &exported.release()->managed;
}

template <class Managed>
std::shared_ptr<Managed> take(Managed* managed) {
  if (managed == nullptr) fail(ErrorCode::invalid_argument, "from_dlpack: got a null pointer");
  return {managed, [](Managed* self) {
            if (self->deleter != nullptr) self->deleter(self);
          }};
}

Tensor import_tensor(const DLTensor& source, Borrowed memory) {
  if (source.ndim < 0)
    fail(ErrorCode::invalid_argument, "from_dlpack: the rank is {}", source.ndim);
  if (source.strides != nullptr)
    memory.strides.assign(source.strides, source.strides + source.ndim);
  memory.device = from_dlpack_device(source.device);
  return Tensor::borrow(static_cast<std::byte*>(source.data) + source.byte_offset,
                        Shape(source.shape, source.shape + source.ndim),
                        from_dlpack_type(source.dtype), std::move(memory));
}

}  // namespace

DLManagedTensorVersioned* to_dlpack(const Tensor& tensor) {
  auto* managed = export_tensor<DLManagedTensorVersioned>(tensor);
  managed->version = {.major = DLPACK_MAJOR_VERSION, .minor = DLPACK_MINOR_VERSION};
  managed->flags = tensor.read_only() ? DLPACK_FLAG_BITMASK_READ_ONLY : 0;
  return managed;
}

DLManagedTensor* to_unversioned_dlpack(const Tensor& tensor) {
  if (tensor.read_only()) {
    fail(ErrorCode::unsupported, "a read-only tensor needs DLPack 1.0 or later; clone() it first");
  }
  return export_tensor<DLManagedTensor>(tensor);
}

Tensor from_dlpack(DLManagedTensorVersioned* managed) {
  const auto owner = take(managed);
  if (managed->version.major != DLPACK_MAJOR_VERSION) {
    fail(ErrorCode::unsupported, "DLPack version {} is not {}", managed->version.major,
         DLPACK_MAJOR_VERSION);
  }
  const bool read_only = (managed->flags & DLPACK_FLAG_BITMASK_READ_ONLY) != 0;
  return import_tensor(managed->dl_tensor, {.owner = owner, .read_only = read_only});
}

Tensor from_dlpack(DLManagedTensor* managed) {
  const auto owner = take(managed);
  return import_tensor(managed->dl_tensor, {.owner = owner});
}

}  // namespace inferry
