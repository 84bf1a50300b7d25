#pragma once

#include <string>
#include <string_view>

namespace inferry::cli {

/// With control characters written out, so that a name or label cannot steer the terminal.
std::string printable(std::string_view text);

/// Writes to standard output at once. Throws if it cannot, as on a full disk.
void print(std::string_view text);
/// Writes a printable line to standard error.
void report(std::string_view message);
/// Keeps a line on standard error, a terminal, below all else that this thread writes. Empty text
/// removes it.
void show_status(std::string text);

}  // namespace inferry::cli
