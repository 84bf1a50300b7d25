#pragma once

#include <sys/types.h>

#include <map>
#include <set>

#include "inferry/draw.hpp"

namespace inferry::cli {

/// The folder that --draw fills. Each drawing is a new file, so nothing is ever overwritten.
class Drawings {
 public:
  /// Creates the folder.
  explicit Drawings(std::filesystem::path folder);

  /// Saves the drawing under the picture's name, with a number if that is taken. Reports a failure,
  /// and returns false.
  bool add(const Result& result, const Picture& picture);

  /// Whether a walk through the input folders must pass this by: it is the folder itself, or a
  /// drawing of this run.
  bool holds(const std::filesystem::path& path) const;

 private:
  std::filesystem::path save_as_new(const Tensor& pixels, const std::filesystem::path& name);

  std::filesystem::path folder_;
  bool was_empty_;
  std::set<std::pair<dev_t, ino_t>> saved_;
  std::map<std::filesystem::path, int> last_numbers_;  // Only of names that were taken.
};

}  // namespace inferry::cli
