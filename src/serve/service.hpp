#pragma once

#include "serve/memory.hpp"
#include "serve/models/repository.hpp"

namespace inferry::serve {

/// All that a client can ask for, on any transport.
enum class Operation {
  // Open to all.
  live,
  ready,
  page,
  // For those with the key.
  server,
  models,
  model_ready,
  metadata,
  config,
  statistics,
  index,
  metrics,
  infer,
  // Off unless enabled.
  load,
  unload,
};

struct Query {
  Operation operation = Operation::live;
  std::string model{};
  std::string version{};
  bool only_ready = false;    ///< For the index.
  bool brings_files = false;  ///< A load that holds a config or files of its own.

  /// Takes note of a load's parameter.
  void set(std::string_view key) { brings_files |= key == "config" || key.starts_with("file:"); }
};

/// What the transports translate to. Thread-safe.
class Service {
 public:
  using Controlled = std::function<void(std::optional<Refusal>)>;

  Service(const std::vector<ServedPath>& models, ServerOptions options);

  const ServerOptions& options() const { return options_; }
  Budget& budget() { return budget_; }
  /// A call that needs no key may bring next to nothing.
  SharedBody new_body(Operation operation, std::optional<uint64_t> expected = std::nullopt) {
    return std::make_shared<Body>(
        budget_, operation <= Operation::page ? 1024 : options_.limits.body_bytes, expected);
  }

  /// The one access check, made before a body is read. `credential` is the key, or "Bearer" and it.
  void check_access(Operation operation, std::string_view credential) const;
  /// Refuses a call on a connection that is past the limit.
  void check_room(bool is_surplus) const;
  /// Calls `read` with the body, inflated if need be, and `refused` with what either throws. It
  /// does so on another thread if there is so much to do that the caller's other clients would
  /// wait.
  void parse(Operation operation, SharedBody body, bool is_compressed,
             std::function<void(const SharedBody&)> read,
             std::function<void(const Refusal&)> refused);

  /// Calls `done` once, on any thread. It must not throw.
  void infer(Request request, const std::stop_token& stop, Done done);
  /// JSON for an operation that only reads, except the metrics' text. Throws a Refusal.
  std::string describe(const Query& query) const;
  /// Loads or unloads, and then calls `done` on another thread.
  void control(Query query, std::stop_token stop, Controlled done);
  void rescan(bool is_routine);

  /// Counts an answer, and logs it if that is asked for or the fault is the server's.
  void note(std::string_view transport, std::string_view subject, Clock::time_point start,
            const std::optional<Refusal>& refusal);
  void begin_stopping() { is_stopping_ = true; }

 private:
  ServerOptions options_;
  Budget budget_;
  std::atomic<bool> is_stopping_ = false;
  std::atomic<int> waiting_controls_ = 0;
  mutable std::mutex mutex_;
  std::map<Status, int64_t> refusals_;
  Repository repository_;  // After all that the jobs of its models use.
  Workers parsers_;
  Workers controller_{1};
  std::jthread poller_;
};

}  // namespace inferry::serve
