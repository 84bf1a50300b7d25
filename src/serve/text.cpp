#include "serve/text.hpp"

#include <algorithm>
#include <boost/beast/core/detail/base64.hpp>
#include <boost/locale/utf.hpp>

namespace inferry::serve {

std::string format_with(std::string_view format, std::format_args args) {
  return std::vformat(format, args);
}

std::string_view take_until(std::string_view& text, std::string_view separator) {
  const std::string_view taken = text.substr(0, text.find(separator));
  text.remove_prefix(std::min(text.size(), taken.size() + separator.size()));
  return taken;
}

std::string_view without_bom(std::string_view text) {
  return text.substr(text.starts_with("\xEF\xBB\xBF") ? 3 : 0);
}

std::string as_utf8(std::string_view text) {
  namespace utf = boost::locale::utf;
  std::string valid;
  for (const char* start = text.begin(); start != text.end();) {
    const char* end = start;
    if (utf::is_valid_codepoint(utf::utf_traits<char>::decode(end, text.end()))) {
      valid.append(start, end);
      start = end;
    } else {
      valid += "\uFFFD";
      ++start;
    }
  }
  return valid;
}

std::string json_string(std::string_view text) {
  std::string json = "\"";
  for (const char letter : as_utf8(text)) {
    if (static_cast<unsigned char>(letter) < 0x20) {
      json += formatted("\\u{:04x}", static_cast<int>(letter));
      continue;
    }
    if (letter == '"' || letter == '\\') json += '\\';
    json += letter;
  }
  return json += '"';
}

std::string percent_decoded(std::string_view text) {
  std::string decoded;
  for (const char* at = text.begin(); at != text.end(); ++at) {
    uint8_t byte = 0;
    const bool is_escape = *at == '%' && text.end() - at > 2 &&
                           std::from_chars(at + 1, at + 3, byte, 16).ptr == at + 3;
    decoded += is_escape ? static_cast<char>(byte) : *at;
    if (is_escape) at += 2;
  }
  return decoded;
}

std::optional<std::string> base64_decoded(std::string_view text) {
  namespace base64 = boost::beast::detail::base64;
  if (text.starts_with("data:")) take_until(text, ",");
  std::string letters(text);
  std::erase_if(letters, [](char letter) { return letter == '\n' || letter == '\r'; });
  letters.erase(letters.find_last_not_of('=') + 1);
  std::string bytes(base64::decoded_size(letters.size() + 4), '\0');
  const auto [written, read] = base64::decode(bytes.data(), letters.data(), letters.size());
  if (read != letters.size()) return std::nullopt;
  bytes.resize(written);
  return bytes;
}

}  // namespace inferry::serve
