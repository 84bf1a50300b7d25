#pragma once

#include <string>
#include <string_view>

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

/// A device's queue of work: a cudaStream_t on CUDA, and null on the CPU.
struct Stream {
  void* handle = nullptr;
};

INFERRY_API std::string to_string(Device device);
/// Reads "cpu", "cuda" or "cuda:N".
INFERRY_API Device parse_device(std::string_view name);

}  // namespace inferry
