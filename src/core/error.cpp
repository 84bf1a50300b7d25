#include <array>
#include <new>

#include "core/fail.hpp"

namespace inferry {

std::string_view to_string(ErrorCode code) {
  static constexpr std::array kNames = {"invalid_argument", "not_found",     "invalid_picture",
                                        "invalid_config",   "invalid_model", "unsupported",
                                        "limit_exceeded",   "out_of_memory", "engine_unavailable",
                                        "engine_failure",   "cancelled"};
  return kNames.at(static_cast<size_t>(code));
}

void throw_formatted(ErrorCode code, std::string_view format, std::format_args args) {
  throw Error(code, std::vformat(format, args));
}

Error current_error(std::string_view subject) {
  const std::string prefix = subject.empty() ? "" : std::string(subject) + ": ";
  try {
    throw;
  } catch (const Error& error) {
    return {error.code(), prefix + error.what()};
  } catch (const std::bad_alloc&) {
    return {ErrorCode::out_of_memory, prefix + "out of memory"};
  } catch (const std::exception& error) {
    return {ErrorCode::invalid_argument, prefix + error.what()};
  }
}

}  // namespace inferry
