#pragma once

#include "inferry/engine.hpp"

namespace inferry {

/// Every engine that is built in, registered or on the plug-in path, usable here or not.
std::vector<std::string> known_engines();

/// Loads its plug-in if need be, but not the engine's own library.
std::shared_ptr<Engine> find_engine(const std::string& name);

}  // namespace inferry
