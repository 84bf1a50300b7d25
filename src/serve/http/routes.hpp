#pragma once

#include "serve/http/message.hpp"
#include "serve/service.hpp"

namespace inferry::serve::http {

struct Route {
  Query query;
  bool is_predict = false;  ///< Inference in KServe's first protocol, or of a plain picture.
  Response fixed{};         ///< For Operation::page.
};

/// Refuses a path or method that there is no route for.
Route find_route(const Head& head);

}  // namespace inferry::serve::http
