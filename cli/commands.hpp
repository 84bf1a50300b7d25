#pragma once

#include "inferry/model.hpp"

namespace inferry::cli {

// Each returns whether all went well.

bool run(const std::filesystem::path& model, const ModelOptions& options,
         const std::vector<std::string>& inputs, bool as_json,
         const std::optional<std::filesystem::path>& draw_into);
bool inspect(const std::filesystem::path& model, const ModelOptions& options, bool as_json);
bool init(const std::filesystem::path& file);

}  // namespace inferry::cli
