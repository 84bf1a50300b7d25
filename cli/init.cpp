#include <cerrno>
#include <cstdio>
#include <format>

#include "commands.hpp"
#include "terminal.hpp"

namespace inferry::cli {
namespace {

/// Never replaces a file, and leaves none behind if it fails.
std::error_code write_new(const std::filesystem::path& file, const std::string& text) {
  std::FILE* stream = std::fopen(file.c_str(), "wx");
  if (stream == nullptr) return {errno, std::generic_category()};
  const bool is_written = std::fputs(text.c_str(), stream) >= 0;
  if (std::fclose(stream) == 0 && is_written) return {};
  const std::error_code error(errno, std::generic_category());
  std::filesystem::remove(file);
  return error;
}

}  // namespace

bool init(const std::filesystem::path& file) {
  if (std::filesystem::is_directory(file))
    throw Error(ErrorCode::invalid_argument,
                file.string() + ": name the network's file, not its folder");
  const Session session(file, {.threads = 1});
  const std::filesystem::path target = file.parent_path() / "inferry.yaml";
  // A publisher's config leaves nothing to guess.
  const auto known = std::filesystem::exists(target) ? std::nullopt : find_spec(file);
  const bool is_beside = known && known->config.parent_path() == file.parent_path();
  const std::string text = is_beside ? to_yaml(*known) : draft_yaml(session, file);
  print(text);
  if (known && !is_beside) {
    report(std::format("not saved: {} describes this model already", known->config.string()));
  } else if (const std::error_code error = write_new(target, text)) {
    report(std::format("not saved as {}: {}", target.string(), error.message()));
  } else {
    report("saved as " + target.string());
  }
  return true;
}

}  // namespace inferry::cli
