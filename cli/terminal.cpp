#include "terminal.hpp"

#include <unistd.h>

#include <cerrno>
#include <cstdio>
#include <format>
#include <optional>
#include <system_error>

namespace inferry::cli {
namespace {

thread_local std::string status;

/// Takes the status line away for as long as it lives.
struct StatusHidden {
  StatusHidden() {
    if (!status.empty()) std::fputs("\r\x1b[K", stderr);
  }
  ~StatusHidden() { std::fputs(status.c_str(), stderr); }
  StatusHidden(const StatusHidden&) = delete;
  StatusHidden& operator=(const StatusHidden&) = delete;
};

}  // namespace

std::string printable(std::string_view text) {
  std::string shown;
  for (size_t i = 0; i < text.size(); ++i) {
    auto code = static_cast<unsigned char>(text[i]);
    // U+0080 to U+009F are control characters too.
    const bool is_wide_control =
        code == 0xC2 && i + 1 < text.size() && (text[i + 1] & 0xE0) == 0x80;
    if (is_wide_control) code = static_cast<unsigned char>(text[++i]);
    if (code < 0x20 || code == 0x7F || is_wide_control) {
      shown += std::format("\\x{:02x}", code);
    } else {
      shown += text[i];
    }
  }
  return shown;
}

void print(std::string_view text) {
  std::optional<StatusHidden> hidden;
  if (!status.empty() && isatty(STDOUT_FILENO) != 0) hidden.emplace();
  if (std::fwrite(text.data(), 1, text.size(), stdout) != text.size() || std::fflush(stdout) != 0) {
    throw std::system_error(errno, std::generic_category(), "cannot write the output");
  }
}

void show_status(std::string text) {
  const StatusHidden hidden;
  status = std::move(text);
}

void report(std::string_view message) {
  const StatusHidden hidden;
  std::fputs(("inferry: " + printable(message) + "\n").c_str(), stderr);
}

}  // namespace inferry::cli
