#pragma once

#include "inferry/model.hpp"

namespace inferry::c {

// Each reads a JSON object, or gives the defaults for null.

Filters read_filters(const char* json);
ModelOptions read_model_options(const char* json);
SessionOptions read_session_options(const char* json);

}  // namespace inferry::c
