#pragma once

#include <cstdint>
#include <filesystem>
#include <string_view>

#include "inferry/device.hpp"
#include "inferry/export.hpp"

namespace inferry {

INFERRY_API std::string_view version();

/// The cores that this process may use, by its affinity mask and its cgroup's CPU quota.
INFERRY_API int available_cores();

/// Where pulled and converted models are kept: $INFERRY_CACHE, or inferry/ in the user's cache.
INFERRY_API std::filesystem::path cache_folder();

/// The pool behind tensors, rows and file contents, or a GPU's.
struct MemoryStats {
  int64_t allocations = 0;  ///< Buffers taken from the system since the process began.
  int64_t used_bytes = 0;
  int64_t idle_bytes = 0;       ///< Kept for reuse.
  int64_t peak_used_bytes = 0;  ///< Since the last `release_idle_memory`.
};

INFERRY_API MemoryStats memory_stats(Device device = {});
/// Of every pool.
INFERRY_API void release_idle_memory();

}  // namespace inferry
