#pragma once

// Where models are on the disk. Nothing here takes a name from a client.

#include "inferry/serve.hpp"

namespace inferry::serve {

using Paths = std::map<std::string, std::filesystem::path, std::less<>>;

class Locations {
 public:
  /// Throws for a path that is not there, and for two models of one name.
  explicit Locations(const std::vector<ServedPath>& given);

  /// The models that are there now. Throws if a repository cannot be read.
  Paths list() const;
  /// Whether the model was named on its own, rather than found in a repository.
  bool is_named(std::string_view name) const { return models_.contains(name); }

 private:
  Paths models_;
  std::vector<std::filesystem::path> repositories_;
};

/// A model's numbered folders, the latest first. A model without any is its own version 1.
std::map<int64_t, std::filesystem::path, std::greater<>> versions_of(
    const std::filesystem::path& model);

/// Changes when one of the model's files does.
size_t fingerprint(const std::filesystem::path& model);

}  // namespace inferry::serve
