#pragma once

// The service's methods: protobuf messages in, protobuf messages out.

#include "serve/service.hpp"

namespace inferry::serve::grpc {

struct Method {
  std::string_view name;
  Operation operation;
  bool is_stream = false;
};

struct Answer {
  std::string message;  ///< With gRPC's five bytes in front. Empty if a refusal ends the call.
  std::optional<Refusal> refusal;
};

/// Refuses a path that is no method.
const Method& find_method(std::string_view path);
/// Calls `respond` once, on any thread. A stream's refusals are messages too.
void answer(Service& service, const Method& method, SharedBody message, bool is_compressed,
            std::stop_token stop, const std::function<void(Answer)>& respond);

}  // namespace inferry::serve::grpc
