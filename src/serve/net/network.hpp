#pragma once

#include "inferry/serve.hpp"
#include "serve/net/dialogue.hpp"

namespace inferry::serve {

/// Sockets, TLS, and the threads that carry dialogues over them. It must outlive every Link.
class Network {
 public:
  using Opener = std::function<std::unique_ptr<Dialogue>(Link)>;

  /// Throws for a host beyond loopback that nothing guards, and for a bad certificate.
  explicit Network(const ServerOptions& options);
  ~Network();
  Network(const Network&) = delete;
  Network& operator=(const Network&) = delete;

  /// Takes a port, and returns its number. `protocol` is the name that TLS agrees on.
  int bind(int port, std::string_view protocol, Opener open);
  void start();
  /// Closes the ports, lets the dialogues finish within the timeout, and destroys them.
  void stop();

 private:
  class State;
  std::unique_ptr<State> state_;
};

}  // namespace inferry::serve
