#include "inputs.hpp"

#include <dirent.h>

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

/// A link to a folder counts as a file, since such links may form a loop.
fs::file_type type_of(const fs::path& path, unsigned char listed) {
  if (listed == DT_REG) return fs::file_type::regular;
  std::error_code ignored;
  if (fs::is_directory(fs::symlink_status(path, ignored))) return fs::file_type::directory;
  return fs::is_other(fs::status(path, ignored)) ? fs::file_type::unknown : fs::file_type::regular;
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
  folders_.emplace_back(argument);
  if (auto picture = next_in_folder()) return picture;
  return Picture(Error(ErrorCode::not_found, "the folder holds no pictures"), argument);
}

std::optional<Picture> Inputs::next_in_folder() {
  while (!folders_.empty()) {
    std::optional<FolderListing::Entry> entry;
    try {
      entry = folders_.back().next();
    } catch (const std::system_error& error) {
      return Picture(Error(ErrorCode::invalid_argument, error.code().message()),
                     folders_.back().folder().string());
    }
    if (!entry) {
      folders_.pop_back();
      continue;
    }
    const fs::path path = folders_.back().folder() / entry->name;
    if (is_output_ && is_output_(path)) continue;
    const fs::file_type type = type_of(path, entry->type);
    if (type == fs::file_type::directory) {
      folders_.emplace_back(path);
    } else if (type == fs::file_type::regular && has_picture_extension(path)) {
      return Picture(path);
    } else {
      ++skipped_;
    }
  }
  return std::nullopt;
}

}  // namespace inferry::cli
