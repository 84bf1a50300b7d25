#pragma once

#include <chrono>
#include <functional>
#include <memory>
#include <optional>

#include "inferry/model.hpp"

namespace inferry {

/// A network's file, a model folder, a pulled hub model, or a repository of models.
struct ServedPath {
  std::filesystem::path path;
  std::string name{};  ///< By default the folder's name or the file's stem.
};

struct ServerLimits {
  int64_t body_bytes = int64_t{64} << 20;  ///< Of one request: as sent, inflated, and as tensors.
  int64_t pixels = 100'000'000;            ///< Of all of a request's pictures.
  int pictures = 256;                      ///< In one request.
  int queued = 128;  ///< Pictures or requests of tensors that one model has under way.
  /// Of all requests and replies under way. By default eight times `body_bytes`.
  std::optional<int64_t> queued_bytes{};
  int connections = 1024;
  /// For a client that stalls while sending or receiving, and for the last work after `stop`.
  std::chrono::milliseconds timeout{30'000};
};

struct ServerOptions {
  std::string host = "127.0.0.1";  ///< Beyond loopback it needs `api_key` or `no_auth`.
  int port = 8000;                 ///< 0 takes a free one, as for `grpc_port`.
  std::optional<int> grpc_port = 8001;
  std::string api_key{};
  bool no_auth = false;
  std::filesystem::path tls_certificate{};  ///< PEM, as is `tls_key`.
  std::filesystem::path tls_key{};
  bool allow_loading = false;        ///< Whether clients may load and unload models.
  std::chrono::milliseconds poll{};  ///< How often to look for changed models. 0 is never.
  ServerLimits limits{};

  ModelOptions model{};  ///< For every model, except for its `batch_size`.
  /// The most rows in a run. Giving it says that a bare network's first dimension is a batch.
  std::optional<int> batch_size{};
  std::vector<std::string> ragged{};  ///< Inputs that may be padded with zeros to share a batch.

  /// Takes a line for each event, from any thread. The line may hold a client's own bytes.
  std::function<void(std::string_view)> log{};
  bool log_requests = false;
};

/// Answers over HTTP and gRPC, on threads of its own. docs/serving.md describes what it answers.
class INFERRY_API Server {
 public:
  /// Returns once the models are warm and the ports are open.
  explicit Server(const std::vector<ServedPath>& models, const ServerOptions& options = {});
  /// Stops accepting, and finishes the accepted work.
  ~Server();
  Server(const Server&) = delete;
  Server& operator=(const Server&) = delete;

  int port() const;
  std::optional<int> grpc_port() const;
  /// Begins to load the models that have changed or appeared, and to unload those that have gone.
  void rescan() const;

  class Running;

 private:
  std::unique_ptr<Running> running_;
};

}  // namespace inferry
