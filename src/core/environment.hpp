#pragma once

#include <cstdlib>
#include <string>

namespace inferry {

/// Empty if the variable is not set.
inline std::string environment_value(const char* name) {
  const char* value = std::getenv(name);  // NOLINT(concurrency-mt-unsafe): there is no other way.
  return value != nullptr ? value : "";
}

}  // namespace inferry
