#pragma once

#include "inferry/spec.hpp"

namespace inferry {

/// The names of a network's classes.
class Labels {
 public:
  Labels() = default;
  /// As written, for a network whose outputs do not show how many classes it has.
  explicit Labels(const ModelSpec& spec) : names_(spec.labels) {}
  /// Throws unless there is a label for each class, or none at all.
  Labels(const ModelSpec& spec, int64_t classes);

  /// Whether the constructor would take that number of classes, and has labels for them.
  static bool fit(const ModelSpec& spec, int64_t classes);

  const std::vector<std::string>& names() const { return names_; }
  /// The id, for a class without a name. Throws for one past the labels.
  std::string operator[](int id) const;
  /// The sorted ids of some labels or ids. Throws for one that the model does not have.
  std::vector<int> ids_of(std::span<const std::string> wanted) const;

 private:
  std::vector<std::string> names_;
};

/// How many labels the spec has, not counting blank lines.
int64_t named_labels(const ModelSpec& spec);

}  // namespace inferry
