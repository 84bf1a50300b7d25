#pragma once

#include "inferry/error.hpp"
#include "serve/text.hpp"

namespace inferry::serve {

/// By HTTP's numbers.
enum class Status {
  ok = 200,
  bad_request = 400,
  unauthenticated = 401,
  forbidden = 403,
  not_found = 404,
  wrong_method = 405,
  too_slow = 408,
  too_large = 413,
  unknown_encoding = 415,
  head_too_large = 431,
  cancelled = 499,
  internal = 500,
  unimplemented = 501,
  unavailable = 503,
};

/// Why a request gets no answer.
struct Refusal : std::runtime_error {
  Refusal(Status why, const std::string& message) : std::runtime_error(message), status(why) {}
  explicit Refusal(const Error& error);

  /// The exception that is being handled.
  static Refusal current();

  Status status;
};

template <class... Args>
[[noreturn]] void refuse(Status status, std::format_string<const Args&...> format,
                         const Args&... args) {
  throw Refusal(status, formatted(format, args...));
}

/// Refuses as a bad request.
template <class... Args>
[[noreturn]] void reject(std::format_string<const Args&...> format, const Args&... args) {
  throw Refusal(Status::bad_request, formatted(format, args...));
}

/// What `work` throws, if anything.
template <class Work>
std::optional<Refusal> refusal_of(const Work& work) {
  try {
    work();
    return std::nullopt;
  } catch (const std::exception&) {
    return Refusal::current();
  }
}

}  // namespace inferry::serve
