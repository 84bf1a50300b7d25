#pragma once

#include <filesystem>
#include <string>
#include <string_view>
#include <vector>

#include "inferry/export.hpp"

namespace inferry {

/// Where a tensor's memory lives.
struct Device {
  enum class Kind { cpu, cuda };

  Kind kind = Kind::cpu;
  int index = 0;

  bool is_cpu() const { return kind == Kind::cpu; }
  bool operator==(const Device&) const = default;
};

/// A device's queue of work: a cudaStream_t on CUDA, and null on the CPU. Inferry queues all its
/// work for a GPU on one stream, which is always in order with CUDA's default stream.
struct Stream {
  void* handle = nullptr;
};

INFERRY_API std::string to_string(Device device);
/// Reads "cpu", "cuda" or "cuda:N".
INFERRY_API Device parse_device(std::string_view name);

/// The GPUs that can be used here.
INFERRY_API std::vector<Device> gpus();
/// "NVIDIA A100, sm_80, CUDA 13.0". Throws engine_unavailable, saying which part is missing.
INFERRY_API std::string gpu_name(Device device);

/// Inferry's own stream.
INFERRY_API Stream stream_of(Device device);
/// Makes Inferry's later work wait for what `stream` has been given so far. It does not block.
INFERRY_API void follow_stream(Device device, Stream stream);
/// Blocks until Inferry's work on the device is done.
INFERRY_API void synchronize(Device device);

/// Adds a place to look for NVIDIA's libraries, before the system's search path.
INFERRY_API void add_library_folder(const std::filesystem::path& folder);
/// The library's path if it is in such a folder, and otherwise `name`.
INFERRY_API std::string find_library(const std::string& name);

}  // namespace inferry
