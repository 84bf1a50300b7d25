#pragma once

#include <optional>
#include <string>
#include <vector>

#include "inferry/error.hpp"

namespace inferry {

struct ClassScore {
  int id = 0;
  std::string label;  ///< The id, for a model without labels.
  float score = 0;
};

/// A model's answer for one picture.
struct INFERRY_API Result {
  std::string source;  ///< The picture's path, or empty.
  int width = 0;       ///< Of the upright picture; 0 if it could not be read.
  int height = 0;
  std::vector<ClassScore> classes;  ///< Best first.
  std::optional<Error> error;

  /// One line.
  std::string to_json() const;
};

}  // namespace inferry
