#include "inputs.hpp"

#include <algorithm>
#include <array>

namespace inferry::cli {
namespace {

namespace fs = std::filesystem;

bool has_picture_extension(const fs::path& file) {
  constexpr auto kExtensions = std::to_array<std::string_view>(
      {".jpg", ".jpeg", ".jpe", ".jfif", ".mpo", ".png", ".apng", ".webp", ".tif", ".tiff", ".gif",
       ".bmp", ".avif", ".heic", ".heif"});
  std::string extension = file.extension();
  for (char& letter : extension)
    letter = static_cast<char>(std::tolower(static_cast<unsigned char>(letter)));
  return std::ranges::count(kExtensions, extension) > 0;
}

}  // namespace

std::optional<Picture> Inputs::next() {
  if (auto picture = next_in_folder()) return picture;
  if (arguments_.empty()) return std::nullopt;
  const std::string argument = std::move(arguments_.front());
  arguments_.pop_front();
  if (argument == "-") return Picture(Picture::File{"/dev/stdin"}, argument);
  if (std::error_code ignored; !fs::is_directory(argument, ignored)) return Picture(argument);
  if (auto failed = open_folder(argument)) return failed;
  if (auto picture = next_in_folder()) return picture;
  return Picture(Error(ErrorCode::not_found, "the folder holds no pictures"), argument);
}

std::optional<Picture> Inputs::next_in_folder() {
  while (!unvisited_.empty()) {
    const fs::directory_entry entry = std::move(unvisited_.back());
    unvisited_.pop_back();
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
