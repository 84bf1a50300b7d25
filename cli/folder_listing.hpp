#pragma once

#include <filesystem>
#include <optional>
#include <string>
#include <vector>

namespace inferry::cli {

/// A folder's entries in name order, without the hidden ones. A large folder is read up to 16
/// times, so that only a part of its names is held at once.
class FolderListing {
 public:
  struct Entry {
    std::string name;
    unsigned char type;  ///< As in `dirent`.

    auto operator<=>(const Entry&) const = default;
  };

  explicit FolderListing(std::filesystem::path folder) : folder_(std::move(folder)) {}

  const std::filesystem::path& folder() const { return folder_; }
  /// Throws std::system_error if the folder cannot be read.
  std::optional<Entry> next();

 private:
  void read_part();

  std::filesystem::path folder_;
  std::vector<Entry> part_;  // The next one last.
  std::string latest_;
  size_t part_size_ = 10'000;
  bool has_more_ = true;
};

}  // namespace inferry::cli
