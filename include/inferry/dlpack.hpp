#pragma once

#include "inferry/export.hpp"
#include "inferry/tensor.hpp"

// Defined by <dlpack/dlpack.h>.
struct DLManagedTensor;
struct DLManagedTensorVersioned;

namespace inferry {

/// Shares the tensor's memory. The receiver calls the result's deleter.
INFERRY_API DLManagedTensorVersioned* to_dlpack(const Tensor& tensor);
/// For consumers older than DLPack 1.0, which cannot be told that memory is read-only.
INFERRY_API DLManagedTensor* to_unversioned_dlpack(const Tensor& tensor);

/// Takes ownership, also when it throws.
INFERRY_API Tensor from_dlpack(DLManagedTensorVersioned* managed);
INFERRY_API Tensor from_dlpack(DLManagedTensor* managed);

}  // namespace inferry
