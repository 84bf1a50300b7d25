#pragma once

#include "inferry/model.hpp"

namespace inferry::cli {

struct RunArguments {
  std::vector<std::string> inputs;
  std::optional<std::filesystem::path> draw_into;
  std::optional<std::filesystem::path> out;
  bool resumes = false;
  bool overwrites = false;
};

// Each returns whether all went well.

bool run(const std::filesystem::path& model, const ModelOptions& options,
         const RunArguments& arguments, bool as_json);
bool bench(const std::filesystem::path& model, const ModelOptions& options,
           const std::vector<std::string>& inputs, double seconds, bool as_json);
bool inspect(const std::filesystem::path& model, const ModelOptions& options, bool as_json);
bool init(const std::filesystem::path& file);

}  // namespace inferry::cli
