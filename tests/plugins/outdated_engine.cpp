#include "inferry/engine.hpp"

int inferry_engine_interface_version() { return 0; }
