#pragma once

#include <deque>
#include <functional>
#include <optional>

#include "folder_listing.hpp"
#include "inferry/picture.hpp"

namespace inferry::cli {

bool has_picture_extension(const std::filesystem::path& file);

/// The pictures that the command line names: files, "-", and folders with all that is below them,
/// in name order. A folder that cannot be read or has no pictures comes as a failed picture.
class Inputs {
 public:
  using Test = std::function<bool(const std::filesystem::path&)>;

  /// Within folders, what `is_output` holds for is passed by.
  explicit Inputs(const std::vector<std::string>& arguments, Test is_output = {})
      : arguments_(arguments.begin(), arguments.end()), is_output_(std::move(is_output)) {}

  std::optional<Picture> next();
  /// Files in folders that have no picture's extension.
  int64_t skipped() const { return skipped_; }

 private:
  std::optional<Picture> next_in_folder();

  std::deque<std::string> arguments_;
  Test is_output_;
  std::vector<FolderListing> folders_;  // Each within the one before.
  int64_t skipped_ = 0;
};

}  // namespace inferry::cli
