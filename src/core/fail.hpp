#pragma once

#include <exception>
#include <format>
#include <string_view>

#include "inferry/error.hpp"

namespace inferry {

[[noreturn]] void throw_formatted(ErrorCode code, std::string_view format, std::format_args args);

template <class... Args>
[[noreturn]] void fail(ErrorCode code, std::format_string<const Args&...> format,
                       const Args&... args) {
  throw_formatted(code, format.get(), std::make_format_args(args...));
}

/// The exception being handled as an Error, with "`subject`: " in front if there is one.
Error current_error(std::string_view subject = {});

/// Runs `work`, and names `subject` in whatever it throws.
template <class Work>
decltype(auto) about(std::string_view subject, Work&& work) {
  try {
    return std::forward<Work>(work)();
  } catch (const std::exception&) {
    throw current_error(subject);
  }
}

}  // namespace inferry
