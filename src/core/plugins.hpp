#pragma once

#include <filesystem>
#include <memory>
#include <vector>

#include "inferry/device.hpp"

namespace inferry {

class Driver;

/// Those of INFERRY_PLUGIN_PATH, and then the library's own.
std::vector<std::filesystem::path> plugin_folders();

/// Throws engine_unavailable, saying what is missing.
std::unique_ptr<Driver> open_driver(Device device);

}  // namespace inferry
