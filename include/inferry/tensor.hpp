#pragma once

#include <algorithm>
#include <cstdint>
#include <memory>
#include <span>
#include <string>
#include <vector>

#include "inferry/device.hpp"
#include "inferry/dtype.hpp"
#include "inferry/export.hpp"

namespace inferry {

using Shape = std::vector<int64_t>;

/// "[1, 3, 224, 224]".
INFERRY_API std::string to_string(const Shape& shape);

/// The size of a dense tensor. Throws on a negative dimension and on overflow.
INFERRY_API int64_t byte_size(const Shape& shape, DType dtype);

/// Describes memory that a Tensor uses but did not allocate.
struct Borrowed {
  std::shared_ptr<const void> owner{};  ///< Kept alive by every view. Null if the caller does that.
  Shape strides{};                      ///< In elements, of any sign. Empty means row-major.
  Device device{};
  bool read_only = false;
};

/// A cheap handle on shared memory: copies and views see the same elements. Only `clone`, `cast`,
/// `contiguous`, `to` and `copy_from` move data, and only `to` brings it from a GPU to the host.
/// Threads may share a Tensor as they would an array.
class INFERRY_API Tensor {
 public:
  /// A float32 tensor of shape [0].
  Tensor() = default;

  /// Uninitialised memory from the device's pool, aligned to 64 bytes.
  static Tensor empty(Shape shape, DType dtype, Device device = {});
  static Tensor zeros(Shape shape, DType dtype, Device device = {});
  static Tensor borrow(void* data, Shape shape, DType dtype, Borrowed memory = {});

  /// A copy of `values`, in row-major order.
  template <class T>
  static Tensor of(const std::vector<T>& values, const Shape& shape) {
    Tensor flat = empty({static_cast<int64_t>(values.size())}, dtype_of<T>());
    std::copy(values.begin(), values.end(), flat.data<T>());
    return flat.reshape(shape);
  }

  const Shape& shape() const { return shape_; }
  const Shape& strides() const { return strides_; }  ///< In elements.
  DType dtype() const { return dtype_; }
  Device device() const { return device_; }
  bool read_only() const { return read_only_; }
  int rank() const { return static_cast<int>(shape_.size()); }
  int64_t size() const;
  int64_t nbytes() const { return size() * static_cast<int64_t>(item_size(dtype_)); }
  bool is_contiguous() const;

  /// The first element, on any device and without checks.
  void* address() const { return data_; }

  /// The first element. Throws unless the tensor is on the CPU and holds `T`, which must be const
  /// for a read-only tensor.
  template <class T>
  T* data() const {
    check_access(dtype_of<T>(), !std::is_const_v<T>);
    return static_cast<T*>(data_);
  }

  /// All elements. Like `data`, and the tensor must be contiguous.
  template <class T>
  std::span<T> values() const {
    check_contiguous("values");
    return {data<T>(), static_cast<size_t>(size())};
  }

  // Views. Negative axes and indices count from the end.

  /// One dimension may be -1. Throws for a tensor that is not contiguous, rather than copy it.
  Tensor reshape(const Shape& shape) const;
  Tensor slice(int axis, int64_t start, int64_t stop, int64_t step = 1) const;
  /// Picks one index, and drops the axis.
  Tensor select(int axis, int64_t index) const;
  Tensor permute(const std::vector<int>& axes) const;
  Tensor flip(int axis) const;
  /// For work on the caller's stream, which from now on waits for what Inferry has queued. The
  /// memory is not reused before that work is done.
  Tensor for_stream(Stream stream) const;

  // Copies.

  Tensor clone() const;
  /// This tensor if it is there already. A copy to the host blocks; one to a GPU is queued.
  Tensor to(Device device) const;
  /// This tensor if it is contiguous, and otherwise a clone.
  Tensor contiguous() const;
  /// This tensor if it has that dtype. Integers wrap; floats go to integers toward zero and
  /// saturate, with NaN as 0. Only the host converts.
  Tensor cast(DType dtype) const;
  /// Overwrites the elements with those of a tensor of the same shape, converted as by `cast`.
  void copy_from(const Tensor& source) const;

  /// Shape, dtype, device, and the minimum, mean, maximum and NaN count of the values.
  std::string summary() const;

 private:
  friend class Gpu;

  Tensor(void* data, Shape shape, DType dtype, Borrowed memory);

  void check_access(DType dtype, bool writing) const;
  void check_contiguous(const char* operation) const;
  size_t checked_axis(int axis) const;
  void advance(int64_t elements);

  std::shared_ptr<const void> owner_;
  void* data_ = nullptr;
  Shape shape_{0};
  Shape strides_{1};
  DType dtype_ = DType::float32;
  Device device_;
  bool read_only_ = false;
};

}  // namespace inferry
