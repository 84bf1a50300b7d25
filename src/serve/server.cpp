#include "core/fail.hpp"
#include "serve/grpc/dialogue.hpp"
#include "serve/http/dialogue.hpp"
#include "serve/net/network.hpp"
#include "serve/running.hpp"

namespace inferry::serve {
namespace {

void check_range(std::string_view name, int64_t value, int64_t lowest,
                 int64_t highest = INT64_MAX) {
  if (value < lowest)
    fail(ErrorCode::invalid_argument, "{} must be at least {}, got {}", name, lowest, value);
  if (value > highest)
    fail(ErrorCode::invalid_argument, "{} must be at most {}, got {}", name, highest, value);
}

void check(const ServerOptions& options) {
  constexpr int64_t kDay = 86'400'000;
  const ServerLimits& limits = options.limits;
  check_range("the port", options.port, 0, UINT16_MAX);
  check_range("the gRPC port", options.grpc_port.value_or(0), 0, UINT16_MAX);
  if (options.port != 0 && options.port == options.grpc_port)
    fail(ErrorCode::invalid_argument, "HTTP and gRPC cannot share port {}; set --grpc-port",
         options.port);
  check_range("the batch size", options.batch_size.value_or(1), 1);
  // Protobuf reads no larger message.
  check_range("the limit on a body", limits.body_bytes, 1, INT32_MAX);
  // A request may be held as it was sent, inflated, and as tensors.
  check_range("the limit on queued bytes", limits.queued_bytes.value_or(INT64_MAX),
              3 * limits.body_bytes);
  check_range("the limit on pixels", limits.pixels, 1);
  check_range("the limit on pictures", limits.pictures, 1, 1 << 20);
  check_range("the limit on the queue", limits.queued, 1);
  check_range("the limit on connections", limits.connections, 1);
  check_range("the timeout in milliseconds", limits.timeout.count(), 1, kDay);
  check_range("the time between polls in milliseconds", options.poll.count(), 0, kDay);
  if (!std::ranges::all_of(options.api_key,
                           [](char letter) { return letter > ' ' && letter <= '~'; }))
    fail(ErrorCode::invalid_argument, "the API key must be printable ASCII without spaces");
}

class RunningServer final : public Server::Running {
 public:
  RunningServer(const std::vector<ServedPath>& models, const ServerOptions& options)
      : network_(options) {
    // The ports come first, so that one in use is found before the models have loaded.
    port = network_.bind(options.port, "http/1.1",
                         [this](Link link) { return http::open(*service_, std::move(link)); });
    if (options.grpc_port)
      grpc_port = network_.bind(*options.grpc_port, "h2", [this](Link link) {
        return grpc::open(*service_, std::move(link));
      });
    service_.emplace(models, options);
    network_.start();
  }

  ~RunningServer() override {
    service_->begin_stopping();
    network_.stop();
  }

  void rescan() override { service_->rescan(false); }

 private:
  Network network_;
  std::optional<Service> service_;
};

}  // namespace
}  // namespace inferry::serve

inferry::Server::Running* inferry_start_server(const std::vector<inferry::ServedPath>& models,
                                               const inferry::ServerOptions& options) {
  return inferry::about("", [&] {
    inferry::serve::check(options);
    return new inferry::serve::RunningServer(models, options);
  });
}
