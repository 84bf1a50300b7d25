#pragma once

#include <filesystem>
#include <memory>
#include <span>
#include <string_view>

namespace inferry {

/// Bytes, and whatever keeps them alive.
struct SharedBytes {
  std::span<const uint8_t> bytes;
  std::shared_ptr<const void> owner;

  std::string_view text() const {
    return {reinterpret_cast<const char*>(bytes.data()), bytes.size()};
  }
};

/// Reads a file or a pipe. Its errors give the cause, and leave the path to the caller.
SharedBytes read_file(const std::filesystem::path& path, int64_t max_bytes);

/// As `read_file`, for a caller that reads little of it.
SharedBytes map_file(const std::filesystem::path& path);

/// Not for security. Its errors name the file.
size_t content_hash(const std::filesystem::path& path);

// These report an unreadable path as absent.
bool is_file(const std::filesystem::path& path);
bool is_folder(const std::filesystem::path& path);

}  // namespace inferry
