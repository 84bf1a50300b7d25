#include "inputs.hpp"

#include <algorithm>
#include <array>
#include <cerrno>
#include <cstdio>

namespace inferry::cli {
namespace {

namespace fs = std::filesystem;

/// Not by way of /dev/stdin, which cannot be opened when it is a socket.
Picture::Content standard_input() {
  const auto bytes = std::make_shared<std::vector<uint8_t>>();
  std::array<uint8_t, 1 << 16> chunk{};
  // One chunk past the limit is enough for the picture to be refused.
  while (std::ssize(*bytes) <= Limits().max_file_bytes && std::feof(stdin) == 0) {
    const size_t count = std::fread(chunk.data(), 1, chunk.size(), stdin);
    if (std::ferror(stdin) != 0)
      return Error(ErrorCode::invalid_argument, std::generic_category().message(errno));
    bytes->insert(bytes->end(), chunk.begin(), chunk.begin() + count);
  }
  return Picture::Encoded{*bytes, bytes};
}

}  // namespace

bool has_picture_extension(const fs::path& file) {
  constexpr auto kExtensions = std::to_array<std::string_view>(
      {".jpg", ".jpeg", ".jpe", ".jfif", ".mpo", ".png", ".apng", ".webp", ".tif", ".tiff", ".gif",
       ".bmp", ".avif", ".heic", ".heif"});
  std::string extension = file.extension();
  for (char& letter : extension)
    letter = static_cast<char>(std::tolower(static_cast<unsigned char>(letter)));
  return std::ranges::count(kExtensions, extension) > 0;
}

std::optional<Picture> Inputs::next() {
  if (auto picture = next_in_folder()) return picture;
  if (arguments_.empty()) return std::nullopt;
  const std::string argument = std::move(arguments_.front());
  arguments_.pop_front();
  if (argument == "-") return Picture(standard_input(), argument);
  if (std::error_code ignored; !fs::is_directory(argument, ignored)) return Picture(argument);
  if (auto failed = open_folder(argument)) return failed;
  if (auto picture = next_in_folder()) return picture;
  return Picture(Error(ErrorCode::not_found, "the folder holds no pictures"), argument);
}

std::optional<Picture> Inputs::next_in_folder() {
  while (!unvisited_.empty()) {
    const fs::directory_entry entry = std::move(unvisited_.back());
    unvisited_.pop_back();
    if (is_output_ && is_output_(entry.path())) continue;
    std::error_code ignored;
    // Links to folders are not followed, since they may form a loop.
    if (entry.is_directory(ignored) && !entry.is_symlink(ignored)) {
      if (auto failed = open_folder(entry.path())) return failed;
    } else if (has_picture_extension(entry.path()) && !entry.is_other(ignored)) {
      return Picture(entry.path());
    } else {
      ++skipped_;
    }
  }
  return std::nullopt;
}

std::optional<Picture> Inputs::open_folder(const fs::path& folder) {
  const auto first = std::ssize(unvisited_);
  std::error_code error;
  for (const auto& entry : fs::directory_iterator(folder, error)) {
    if (!entry.path().filename().native().starts_with('.')) unvisited_.push_back(entry);
  }
  std::sort(unvisited_.begin() + first, unvisited_.end(), std::greater());
  if (!error) return std::nullopt;
  return Picture(Error(ErrorCode::invalid_argument, error.message()), folder.string());
}

}  // namespace inferry::cli
