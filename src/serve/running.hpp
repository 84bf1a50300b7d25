#pragma once

// What libinferry asks of libinferry_serve.

#include "inferry/serve.hpp"

namespace inferry {

class Server::Running {
 public:
  Running() = default;
  Running(const Running&) = delete;
  Running& operator=(const Running&) = delete;
  virtual ~Running() = default;

  virtual void rescan() = 0;

  int port = 0;
  std::optional<int> grpc_port;
};

}  // namespace inferry

extern "C" INFERRY_API inferry::Server::Running* inferry_start_server(
    const std::vector<inferry::ServedPath>& models, const inferry::ServerOptions& options);
