#pragma once

#include <memory>
#include <span>
#include <vector>

#include "inferry/system.hpp"
#include "inferry/tensor.hpp"

namespace inferry {

class Driver;
namespace kernels {
struct Launch;
}

/// A GPU in use: its streams and pools. Every tensor on it is valid in the order of one stream,
/// which uploads join from a second one. Thread-safe, and never destroyed.
class Gpu {
 public:
  /// Throws engine_unavailable, saying what is missing.
  static Gpu& of(Device device);
  static std::vector<Gpu*> in_use();
  /// An owner that lets go of `owner` only after the work that is queued when it is dropped.
  static std::shared_ptr<const void> outliving_work(Device device,
                                                    std::shared_ptr<const void> owner);

  Driver& driver() const;
  Stream stream() const;

  Tensor empty(Shape shape, DType dtype);
  /// As `empty`, in memory that no queued work uses.
  Tensor unused(Shape shape, DType dtype);
  /// Host memory that can be copied to and from without blocking.
  Tensor pinned(Shape shape, DType dtype);
  /// Copies a contiguous view of pinned memory, while earlier work goes on.
  Tensor upload(const Tensor& pinned);

  void clear(const Tensor& contiguous) const;
  void launch(const kernels::Launch& launch) const;

  void follow(Stream other) const;
  Tensor lend(const Tensor& tensor, Stream other);
  void synchronize();

  MemoryStats memory_stats() const;
  void release_idle_memory();

 private:
  struct State;
  explicit Gpu(Device device);
  static Tensor owning(std::shared_ptr<uint8_t> memory, Shape shape, DType dtype, Device device);

  State& state_;
};

}  // namespace inferry
