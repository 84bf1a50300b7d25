#pragma once

#include <charconv>
#include <format>
#include <optional>
#include <string>
#include <string_view>

namespace inferry::serve {

std::string format_with(std::string_view format, std::format_args args);

/// std::format, without compiling its machinery into every file.
template <class... Args>
std::string formatted(std::format_string<const Args&...> format, const Args&... args) {
  return format_with(format.get(), std::make_format_args(args...));
}

/// Empty unless all of the text is a number of this type.
template <class Number>
std::optional<Number> parse_number(std::string_view text) {
  Number number{};
  const auto [end, failure] = std::from_chars(text.begin(), text.end(), number);
  return failure == std::errc() && end == text.end() ? std::optional(number) : std::nullopt;
}

/// Removes the text before the first `separator`, and the separator, and returns that text.
std::string_view take_until(std::string_view& text, std::string_view separator);
/// Short enough for a message.
inline std::string_view excerpt(std::string_view text) { return text.substr(0, 80); }
/// Without the byte order mark that some editors write.
std::string_view without_bom(std::string_view text);

/// With U+FFFD in place of each byte that is not UTF-8.
std::string as_utf8(std::string_view text);
/// As a JSON string.
std::string json_string(std::string_view text);
std::string percent_decoded(std::string_view text);
/// Takes line breaks and a data: prefix too. Empty for anything else.
std::optional<std::string> base64_decoded(std::string_view text);

}  // namespace inferry::serve
