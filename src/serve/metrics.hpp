#pragma once

#include "serve/models/served_model.hpp"

namespace inferry::serve {

/// In Prometheus' text format.
std::string metrics_text(const std::vector<ModelHandle>& models,
                         const std::map<Status, int64_t>& refusals, int64_t queued_bytes);

}  // namespace inferry::serve
