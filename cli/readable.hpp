#pragma once

#include "inferry/result.hpp"

namespace inferry::cli {

/// A result as lines for a terminal.
std::string readable(const Result& result);

}  // namespace inferry::cli
