#include "serve/net/network.hpp"

#include <boost/asio/executor_work_guard.hpp>
#include <boost/asio/ssl/context.hpp>
#include <condition_variable>
#include <deque>
#include <set>
#include <thread>

#include "core/fail.hpp"
#include "inferry/system.hpp"
#include "serve/net/connection.hpp"

namespace inferry::serve {
namespace {

constexpr auto kTick = std::chrono::milliseconds(100);
/// How many connections past the limit are told so. Further ones are just closed.
constexpr int kMostSurplus = 128;

asio::ip::address checked_address(const ServerOptions& options) {
  Failure failure;
  auto address =
      asio::ip::make_address(options.host == "localhost" ? "127.0.0.1" : options.host, failure);
  if (failure)
    fail(ErrorCode::invalid_argument, "the host must be an IP address, got '{}'", options.host);
  if (!address.is_loopback() && options.api_key.empty() && !options.no_auth) {
    fail(ErrorCode::invalid_argument,
         "others can reach {}: give an API key (--api-key-file), or --no-auth to serve without one",
         options.host);
  }
  return address;
}

int choose_protocol(SSL* /*connection*/, const uint8_t** chosen, uint8_t* chosen_size,
                    const uint8_t* offered, unsigned offered_size, void* own) {
  const auto& list = *static_cast<const std::string*>(own);
  const int outcome = SSL_select_next_proto(const_cast<uint8_t**>(chosen), chosen_size,
                                            reinterpret_cast<const uint8_t*>(list.data()),
                                            list.size(), offered, offered_size);
  return outcome == OPENSSL_NPN_NEGOTIATED ? SSL_TLSEXT_ERR_OK : SSL_TLSEXT_ERR_NOACK;
}

asio::ssl::context tls_context(const ServerOptions& options, std::string& protocols) {
  if (options.tls_certificate.empty() || options.tls_key.empty())
    fail(ErrorCode::invalid_argument, "TLS needs both a certificate and its key");
  asio::ssl::context tls(asio::ssl::context::tls_server);
  SSL_CTX* handle = tls.native_handle();
  SSL_CTX_set_min_proto_version(handle, TLS1_2_VERSION);
  SSL_CTX_set_options(handle, SSL_OP_NO_RENEGOTIATION);
  SSL_CTX_set_alpn_select_cb(handle, choose_protocol, &protocols);
  about(options.tls_certificate.native(),
        [&] { tls.use_certificate_chain_file(options.tls_certificate); });
  about(options.tls_key.native(), [&] {
    tls.use_private_key_file(options.tls_key, asio::ssl::context::pem);
    if (SSL_CTX_check_private_key(handle) != 1)
      fail(ErrorCode::invalid_argument, "it is not the certificate's key");
  });
  return tls;
}

/// A thread, and the connections that only it touches.
struct Loop {
  asio::io_context context{1};
  std::set<std::shared_ptr<Connection>> connections;
  std::thread thread;

  /// Over a copy, since a connection that closes leaves the set.
  template <class Visit>
  void for_each(const Visit& visit) {
    for (const auto& connection : std::vector(connections.begin(), connections.end()))
      visit(*connection);
  }
};

struct Port {
  asio::basic_socket_acceptor<asio::ip::tcp, Executes> acceptor;
  Network::Opener open;
  std::string protocols;  ///< As TLS lists them: a length, then a name.
  std::optional<asio::ssl::context> tls{};
  bool is_accepting = false;
};

}  // namespace

class Network::State {
 public:
  explicit State(const ServerOptions& options)
      : options_(options),
        address_(checked_address(options)),
        loops_(std::clamp((available_cores() + 3) / 4, 1, 16)) {}
  State(const State&) = delete;
  State& operator=(const State&) = delete;

  ~State() {  // NOLINT(bugprone-exception-escape): threads that cannot be stopped must not run on.
    stop();
    ports_.clear();
    // The first loop's last accepts hold sockets of the others.
    loops_.pop_front();
  }

  int bind(int number, std::string_view protocol, Opener open) {
    Port& port = ports_.emplace_back(decltype(Port::acceptor)(loops_[0].context), std::move(open),
                                     static_cast<char>(protocol.size()) + std::string(protocol));
    if (!options_.tls_certificate.empty() || !options_.tls_key.empty())
      port.tls = tls_context(options_, port.protocols);
    const asio::ip::tcp::endpoint endpoint(address_, static_cast<uint16_t>(number));
    port.acceptor.open(endpoint.protocol());
    port.acceptor.set_option(asio::socket_base::reuse_address(true));
    Failure failure;
    if (port.acceptor.bind(endpoint, failure))
      fail(ErrorCode::invalid_argument, "cannot use port {} of {}: {}", number, options_.host,
           failure.message());
    return port.acceptor.local_endpoint().port();
  }

  void start() {
    for (Port& port : ports_) {
      about("cannot open a port", [&] { port.acceptor.listen(); });
      accept(port);
    }
    for (Loop& loop : loops_) loop.thread = std::thread([this, &loop] { run(loop); });
  }

  void stop() {
    if (loops_[0].thread.joinable()) {
      // From the accepting thread, so that every connection it has handed on is drained too.
      asio::post(loops_[0].context, [this] { drain(); });
      std::unique_lock lock(mutex_);
      closed_.wait_for(lock, options_.limits.timeout, [&] { return is_closed_ && open_ == 0; });
    }
    for (Loop& loop : loops_) {
      loop.context.stop();
      if (loop.thread.joinable()) loop.thread.join();
    }
    for (Loop& loop : loops_) loop.for_each([](Connection& connection) { connection.close(); });
  }

 private:
  void run(Loop& loop) {
    const auto stay = asio::make_work_guard(loop.context);
    while (!loop.context.stopped()) {
      try {
        loop.context.run_for(kTick);
        const auto now = Clock::now();
        loop.for_each([&](Connection& connection) { connection.tick(now); });
        // Accepting fails while the process has no file descriptor to spare.
        if (&loop == &loops_[0]) {
          for (Port& port : ports_) accept(port);
        }
      } catch (const std::exception& error) {
        if (options_.log) options_.log(error.what());
      }
    }
  }

  void accept(Port& port) {
    if (!port.acceptor.is_open() || std::exchange(port.is_accepting, true)) return;
    Loop& loop = loops_[next_loop_++ % loops_.size()];
    port.acceptor.async_accept(
        loop.context.get_executor(), [this, &port, &loop](const Failure& failure, Socket socket) {
          port.is_accepting = false;
          if (failure || !port.acceptor.is_open()) return;
          accept(port);
          const auto connection = std::make_shared<Connection>(
              std::move(socket), port.tls ? &*port.tls : nullptr, options_.limits.timeout);
          const std::scoped_lock lock(mutex_);
          const bool is_surplus = open_ - surplus_ >= options_.limits.connections;
          if (is_surplus && surplus_ == kMostSurplus) return;
          ++open_;
          surplus_ += static_cast<int>(is_surplus);
          asio::post(loop.context,
                     [=, this, &port, &loop] { adopt(loop, connection, port, is_surplus); });
        });
  }

  void adopt(Loop& loop, const std::shared_ptr<Connection>& connection, const Port& port,
             bool is_surplus) {
    const auto place = loop.connections.insert(connection).first;
    connection->start(port.open, is_surplus, [=, this, &loop] {
      loop.connections.erase(place);
      const std::scoped_lock lock(mutex_);
      --open_;
      surplus_ -= static_cast<int>(is_surplus);
      closed_.notify_all();
    });
  }

  void drain() {
    for (Port& port : ports_) port.acceptor.close();
    for (Loop& loop : loops_)
      asio::post(loop.context,
                 [&loop] { loop.for_each([](Connection& connection) { connection.drain(); }); });
    const std::scoped_lock lock(mutex_);
    is_closed_ = true;
    closed_.notify_all();
  }

  ServerOptions options_;
  asio::ip::address address_;
  std::deque<Loop> loops_;
  std::deque<Port> ports_;
  size_t next_loop_ = 0;

  std::mutex mutex_;
  std::condition_variable closed_;
  int open_ = 0;
  int surplus_ = 0;
  bool is_closed_ = false;
};

Network::Network(const ServerOptions& options) : state_(std::make_unique<State>(options)) {}
Network::~Network() = default;

int Network::bind(int port, std::string_view protocol, Opener open) {
  return state_->bind(port, protocol, std::move(open));
}
void Network::start() { state_->start(); }
void Network::stop() { state_->stop(); }

}  // namespace inferry::serve
