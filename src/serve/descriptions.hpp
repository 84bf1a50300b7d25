#pragma once

#include "serve/service.hpp"

namespace inferry::serve {

/// The protocol's JSON for health, metadata, config, statistics and the index. Its keys are also
/// the fields of the gRPC replies.
std::string description(const Query& query, const Repository& repository);

}  // namespace inferry::serve
