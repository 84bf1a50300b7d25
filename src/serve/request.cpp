#include "serve/request.hpp"

#include <climits>
#include <cmath>

namespace inferry::serve {
namespace {

Status status_of(ErrorCode code) {
  switch (code) {
    case ErrorCode::not_found: return Status::not_found;
    case ErrorCode::limit_exceeded: return Status::too_large;
    case ErrorCode::out_of_memory: return Status::unavailable;
    case ErrorCode::cancelled: return Status::cancelled;
    case ErrorCode::invalid_model:
    case ErrorCode::engine_unavailable:
    case ErrorCode::engine_failure: return Status::internal;
    default: return Status::bad_request;
  }
}

double real(std::string_view key, const Parameter& value) {
  if (const auto* number = std::get_if<double>(&value)) return *number;
  const auto text = std::get<std::string_view>(value);
  if (const auto number = parse_number<double>(text)) return *number;
  reject("{} must be a number, got '{}'", key, excerpt(text));
}

int count(std::string_view key, const Parameter& value) {
  const double number = real(key, value);
  if (number >= 0 && number == std::floor(number))
    return static_cast<int>(std::min<double>(number, INT_MAX));
  reject("{} must be a whole number, got {}", key, number);
}

}  // namespace

Refusal::Refusal(const Error& error) : Refusal(status_of(error.code()), error.what()) {}

Refusal Refusal::current() {
  try {
    throw;
  } catch (const Refusal& refusal) {
    return refusal;
  } catch (const Error& error) {
    return Refusal(error);
  } catch (const std::bad_alloc&) {
    return {Status::unavailable, "the server is out of memory"};
  } catch (const std::exception& error) {
    return {Status::internal, error.what()};
  }
}

void check_parameter(std::string_view key) {
  if (key == "shared_memory_region") reject("this server does not use a client's shared memory");
}

void check_picture_count(int64_t count, int limit) {
  if (count > limit)
    refuse(Status::too_large, "there are more pictures than the limit of {} (--max-pictures)",
           limit);
}

void Output::set(std::string_view key, const Parameter& value) {
  check_parameter(key);
  if (key == "classification") classes = count(key, value);
  if (key == "binary_data") is_binary = real(key, value) != 0;
}

bool Request::set(std::string_view key, const Parameter& value) {
  if (key == "score") {
    filters.score = real(key, value);
  } else if (key == "iou") {
    filters.iou = real(key, value);
  } else if (key == "top_k") {
    filters.top_k = count(key, value);
  } else if (key == "max_objects") {
    filters.max_objects = count(key, value);
  } else {
    return false;
  }
  return true;
}

}  // namespace inferry::serve
