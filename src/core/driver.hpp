#pragma once

// What the plug-in libinferry_cuda implements: the few things that only CUDA can do. Pools,
// ordering and planning are the library's, so that tests run them on a simulated GPU.

#include <memory>
#include <span>
#include <string>

#include "inferry/device.hpp"
#include "kernels/arguments.hpp"

namespace inferry {

enum class Memory { device, pinned };

/// A point in a stream's work. It may be dropped before it has passed.
class Event {
 public:
  virtual ~Event() = default;

  virtual bool has_passed() const = 0;
  virtual void wait() const = 0;
  /// Makes the stream's later work wait for it.
  virtual void hold_back(Stream stream) const = 0;
};

/// The GPU's JPEG decoder. Threads call it at once.
class GpuJpegs {
 public:
  struct File {
    std::span<const uint8_t> bytes;
    Size size;
    uint8_t* rgb = nullptr;  ///< Packed, in device memory that no queued work uses.
  };

  virtual ~GpuJpegs() = default;

  virtual bool takes(const File& file) = 0;
  /// Returns once the pixels are there, or false if any file failed.
  virtual bool decode(std::span<const File> files) = 0;
};

/// One GPU. Threads call it at once, and it throws an Error for whatever fails.
class Driver {
 public:
  virtual ~Driver() = default;

  virtual std::string name() const = 0;

  /// Null if there is not enough.
  virtual void* allocate(Memory kind, size_t bytes) = 0;
  virtual void release(Memory kind, void* data) noexcept = 0;

  /// If `joins_default`, its work is in order with the default stream's, in both directions.
  virtual Stream new_stream(bool joins_default) = 0;
  virtual std::unique_ptr<Event> record(Stream stream) = 0;
  virtual bool is_idle(Stream stream) = 0;
  /// Waits for all streams, others' included.
  virtual void wait_for_all() = 0;

  /// Within or between device and pinned memory.
  virtual void copy(void* to, const void* from, size_t bytes, Stream stream) = 0;
  virtual void clear(void* data, size_t bytes, Stream stream) = 0;
  virtual void launch(const kernels::Launch& launch, Stream stream) = 0;

  /// Throws engine_unavailable without nvJPEG.
  virtual GpuJpegs& jpegs() = 0;
};

/// Rises with every change to this file or to the kernels' arguments.
constexpr int kDriverInterfaceVersion = 1;

}  // namespace inferry

extern "C" {
INFERRY_API int inferry_driver_interface_version();
/// Throws engine_unavailable, saying what is missing, in place of returning 0.
INFERRY_API int inferry_count_gpus();
INFERRY_API inferry::Driver* inferry_open_gpu(int index);
}
