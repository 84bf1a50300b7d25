#pragma once

#include "cli.hpp"
#include "inferry/serve.hpp"

namespace inferry::cli {

struct ServeArguments {
  std::vector<std::string> models;
  ServerOptions options;
  std::string api_key_file;
  bool has_no_grpc = false;
  double poll_seconds = 0;
  double timeout_seconds = 30;
};

/// Serves until SIGTERM or SIGINT.
bool serve(const ServeArguments& arguments, const ModelOptions& model, const Hooks& hooks);

}  // namespace inferry::cli
