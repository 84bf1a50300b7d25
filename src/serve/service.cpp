#include "serve/service.hpp"

#include <openssl/crypto.h>

#include "core/words.hpp"
#include "inferry/system.hpp"
#include "serve/compression.hpp"
#include "serve/descriptions.hpp"
#include "serve/inference.hpp"
#include "serve/metrics.hpp"

namespace inferry::serve {
namespace {

constexpr size_t kMostBytesParsedInline = size_t{1} << 20;
constexpr int kMostWaitingControls = 64;
constexpr int kBodiesInBudget = 8;

ServerOptions with_log(ServerOptions options) {
  if (!options.log) options.log = [](std::string_view /*line*/) {};
  return options;
}

}  // namespace

Service::Service(const std::vector<ServedPath>& models, ServerOptions options)
    : options_(with_log(std::move(options))),
      budget_{options_.limits.queued_bytes.value_or(kBodiesInBudget * options_.limits.body_bytes)},
      repository_(models, options_),
      parsers_(std::clamp(available_cores() / 2, 1, 8)) {
  if (options_.poll.count() == 0) return;
  poller_ = std::jthread([this](const std::stop_token& stop) {
    std::mutex mutex;
    std::unique_lock lock(mutex);
    std::condition_variable_any never;
    while (!never.wait_for(lock, stop, options_.poll, [&] { return stop.stop_requested(); })) {
      rescan(true);
      controller_.catch_up();
    }
  });
}

void Service::check_access(Operation operation, std::string_view credential) const {
  if (operation <= Operation::page) return;
  const std::string& key = options_.api_key;
  if (!key.empty()) {
    constexpr std::string_view kScheme = "bearer ";
    if (lowercase(credential.substr(0, kScheme.size())) == kScheme)
      credential = trimmed(credential.substr(kScheme.size()));
    if (credential.size() != key.size() ||
        CRYPTO_memcmp(credential.data(), key.data(), key.size()) != 0)
      refuse(Status::unauthenticated, "this needs the API key, as 'Authorization: Bearer KEY'");
  }
  if (operation >= Operation::load && !options_.allow_loading)
    refuse(Status::forbidden, "loading and unloading are off; --allow-loading turns them on");
}

void Service::parse(Operation operation, SharedBody body, bool is_compressed,
                    std::function<void(const SharedBody&)> read,
                    std::function<void(const Refusal&)> refused) {
  const bool is_heavy = is_compressed || body->bytes().size() > kMostBytesParsedInline;
  auto work = [this, operation, is_compressed, body = std::move(body), read = std::move(read),
               refused = std::move(refused)]() mutable {
    const auto refusal = refusal_of([&] {
      if (is_compressed) {
        const SharedBody stream = std::exchange(body, new_body(operation));
        inflate_into(stream->bytes(), *body);
      }
      read(body);
    });
    if (refusal) refused(*refusal);
  };
  if (is_heavy) {
    parsers_.post(std::move(work));
  } else {
    work();
  }
}

void Service::infer(Request request, const std::stop_token& stop, Done done) {
  ModelHandle model;
  if (auto refusal =
          refusal_of([&] { model = repository_.find(request.model, request.version); })) {
    done({.id = std::move(request.id), .refusal = std::move(refusal)});
    return;
  }
  serve::infer(std::move(request), model, options_.limits, budget_, stop, std::move(done));
}

std::string Service::describe(const Query& query) const {
  if (is_stopping_ && query.operation == Operation::ready)
    refuse(Status::unavailable, "the server is stopping");
  if (query.operation != Operation::metrics) return description(query, repository_);
  std::unique_lock lock(mutex_);
  const auto refusals = refusals_;
  lock.unlock();
  return metrics_text(repository_.serving(), refusals, budget_.used);
}

void Service::control(Query query, std::stop_token stop, Controlled done) {
  if (query.brings_files) reject("a model is loaded only from the server's own disk");
  if (waiting_controls_ >= kMostWaitingControls)
    refuse(Status::unavailable, "the server is busy: too many loads are waiting");
  ++waiting_controls_;
  controller_.post(
      [this, query = std::move(query), stop = std::move(stop), done = std::move(done)] {
        auto refusal = refusal_of([&] {
          if (stop.stop_requested()) refuse(Status::cancelled, "the client has gone");
          query.operation == Operation::load ? repository_.load(query.model)
                                             : repository_.unload(query.model);
        });
        if (refusal && refusal->status == Status::bad_request) options_.log(refusal->what());
        --waiting_controls_;
        done(std::move(refusal));
      });
}

void Service::rescan(bool is_routine) {
  controller_.post([this, is_routine] {
    if (is_stopping_) return;
    if (const auto fault = refusal_of([&] { repository_.rescan(is_routine); }))
      options_.log(fault->what());
  });
}

void Service::check_room(bool is_surplus) const {
  if (is_surplus) {
    refuse(Status::unavailable, "the server is busy: it has its {} connections (--max-connections)",
           options_.limits.connections);
  }
}

void Service::note(std::string_view transport, std::string_view subject, Clock::time_point start,
                   const std::optional<Refusal>& refusal) {
  const Status status = refusal ? refusal->status : Status::ok;
  if (refusal) {
    const std::scoped_lock lock(mutex_);
    ++refusals_[status];
  }
  if (!options_.log_requests && status != Status::internal) return;
  options_.log(formatted("{} {} {} {:.2f} ms{}{}", transport, subject.substr(0, 200),
                         static_cast<int>(status),
                         std::chrono::duration<double, std::milli>(Clock::now() - start).count(),
                         refusal ? ": " : "", refusal ? refusal->what() : ""));
}

}  // namespace inferry::serve
