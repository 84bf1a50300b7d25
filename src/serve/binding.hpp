#pragma once

#include "serve/models/served_model.hpp"

namespace inferry::serve {

/// A request that has been checked against its model.
struct Bound {
  /// In the model's order, each with a tensor or pictures. For answers, just the pictures.
  std::vector<Input> inputs;
  bool wants_answers = false;
  int pictures = 0;
  int64_t bytes = 0;  ///< That it holds beside the body that it came in.
};

/// Takes the request's inputs.
Bound bind_request(Request& request, const ServedModel& model, const ServerLimits& limits);

}  // namespace inferry::serve
