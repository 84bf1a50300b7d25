#pragma once

// A header, so that CLI11 is compiled only once.

#include <CLI/CLI.hpp>

#include "serve.hpp"

namespace inferry::cli {

inline void add_serve_options(CLI::App& command, ServeArguments& arguments) {
  ServerOptions& options = arguments.options;
  ServerLimits& limits = options.limits;
  const char* group = "Models";
  const auto option = [&](const char* name, auto& value, const char* help) {
    return command.add_option(name, value, help)->group(group)->capture_default_str();
  };
  const auto flag = [&](const char* name, bool& value, const char* help) {
    command.add_flag(name, value, help)->group(group);
  };
  const CLI::AsSizeValue size(false);
  const CLI::Range seconds(0.0, 86'400.0);

  command
      .add_option(
          "MODEL", arguments.models,
          "Hugging Face names, model folders, networks' files or repositories; NAME=PATH names one")
      ->required();
  option("--batch-size", options.batch_size,
         "The most rows in one run; 8 for a known task. It also lets requests to a bare network "
         "share a run");
  option("--ragged", options.ragged, "Inputs that may be padded with zeros to share a run")
      ->delimiter(',')
      ->allow_extra_args(false)
      ->type_name("NAME,...")
      ->default_str("");
  flag("--allow-loading", options.allow_loading, "Let clients load and unload models");
  option("--poll", arguments.poll_seconds, "Look for changed models this often; SIGHUP looks once")
      ->check(seconds.description(""))
      ->type_name("SECONDS");

  group = "Access";
  option("--host", options.host, "Beyond loopback, it needs an API key or --no-auth");
  option("--port", options.port, "For HTTP; 0 takes a free one");
  option("--grpc-port", options.grpc_port, "For gRPC; 0 takes a free one")->default_str("8001");
  flag("--no-grpc", arguments.has_no_grpc, "Serve only HTTP");
  option("--api-key", options.api_key,
         "Other users can read a command line, so prefer the variable or a file")
      ->envname("INFERRY_API_KEY");
  option("--api-key-file", arguments.api_key_file, "A file that holds the key")->type_name("FILE");
  flag("--no-auth", options.no_auth, "Serve beyond loopback without a key");
  option("--tls-cert", options.tls_certificate, "A PEM certificate chain, for both ports")
      ->type_name("FILE")
      ->default_str("");
  option("--tls-key", options.tls_key, "Its private key")->type_name("FILE")->default_str("");
  flag("--log-requests", options.log_requests, "Log a line for each request");

  group = "Limits";
  option("--max-body", limits.body_bytes, "Of a request: as sent, inflated, and as tensors")
      ->transform(size.description(""))
      ->type_name("SIZE")
      ->default_str("64MB");
  option("--max-pixels", limits.pixels, "Of all of a request's pictures");
  option("--max-pictures", limits.pictures, "In a request");
  option("--max-queued", limits.queued, "Pictures or requests that a model has under way");
  option("--max-queued-bytes", limits.queued_bytes,
         "Of all requests and replies; 8 bodies by default")
      ->transform(size.description(""))
      ->type_name("SIZE");
  option("--max-connections", limits.connections, "On both ports together");
  option("--timeout", arguments.timeout_seconds,
         "For a client that stalls, and for the last work after SIGTERM")
      ->check(seconds.description(""))
      ->type_name("SECONDS");
  command.footer(
      "Example: inferry serve timm/resnet18.a1_in1k\nThen: curl --data-binary @cat.jpg "
      "localhost:8000/v1/models/resnet18.a1_in1k:predict");
}

}  // namespace inferry::cli
