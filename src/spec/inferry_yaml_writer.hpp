#pragma once

#include "inferry/spec.hpp"

namespace inferry {

/// Text as a YAML value that reads back as the same text.
std::string yaml_text(const std::string& text);
/// A line of the `preprocess` list, without its end.
std::string yaml_step(const Step& step);

}  // namespace inferry
