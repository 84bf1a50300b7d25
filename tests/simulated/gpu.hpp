#pragma once

// What tests can ask of the simulated GPU, from C++ or through ctypes.

#include <cstddef>
#include <cstdint>

#include "inferry/export.hpp"

extern "C" {
/// Returns and resets one of: preprocessings, uploaded, downloaded, jpeg_batches, jpeg_files.
INFERRY_API int64_t simulated_count(const char* name);
/// Of device memory. Below 0 there is no limit.
INFERRY_API void simulated_limit_memory(int64_t bytes);

// Another library's use of the GPU.
INFERRY_API void* simulated_new_stream();
INFERRY_API void simulated_copy(void* to, const void* from, size_t bytes, void* stream);
INFERRY_API void simulated_finish(void* stream);
}
