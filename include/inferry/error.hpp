#pragma once

#include <stdexcept>
#include <string>
#include <string_view>

#include "inferry/export.hpp"

namespace inferry {

enum class ErrorCode {
  invalid_argument,
  not_found,
  invalid_picture,
  invalid_config,
  invalid_model,
  unsupported,
  limit_exceeded,
  out_of_memory,
  engine_unavailable,
  engine_failure,
  cancelled,
};

INFERRY_API std::string_view to_string(ErrorCode code);

/// The one type that the library throws. Its message names the file or operation, and the cause.
class INFERRY_API Error : public std::runtime_error {
 public:
  Error(ErrorCode code, const std::string& message) : std::runtime_error(message), code_(code) {}

  ErrorCode code() const noexcept { return code_; }

 private:
  ErrorCode code_;
};

}  // namespace inferry
