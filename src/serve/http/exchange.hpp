#pragma once

#include "serve/compression.hpp"
#include "serve/http/routes.hpp"

namespace inferry::serve::http {

/// One request, from its head to its response.
class Exchange : public std::enable_shared_from_this<Exchange> {
 public:
  using Respond = std::function<void(Response)>;

  /// Refuses a request that its head alone rules out.
  Exchange(Service& service, Head head);

  Operation operation() const { return route_.query.operation; }
  /// Calls `respond` once, on any thread.
  void answer(SharedBody body, std::stop_token stop, Respond respond);

 private:
  void dispatch(const SharedBody& body);
  void read_predict(const SharedBody& body, Request& request);
  void read_protocol(std::string_view body, Request& request);
  Response response_to(const Reply& reply) const;

  Service& service_;
  Head head_;
  Route route_;
  bool is_compressed_ = false;
  bool is_binary_ = false;
  bool is_bare_ = false;
  std::stop_token stop_;
  Respond respond_;
};

}  // namespace inferry::serve::http
