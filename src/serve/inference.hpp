#pragma once

#include <stop_token>

#include "serve/memory.hpp"
#include "serve/models/served_model.hpp"

namespace inferry::serve {

/// Takes a request to its reply without waiting. `done` is called once, on any thread, and must not
/// throw. What has not begun when `stop` is requested is dropped.
void infer(Request request, const ModelHandle& model, const ServerLimits& limits, Budget& budget,
           const std::stop_token& stop, Done done);

}  // namespace inferry::serve
