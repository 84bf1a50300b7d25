#pragma once

#include <filesystem>
#include <functional>
#include <string>
#include <vector>

#include "eval.hpp"
#include "tune.hpp"

namespace inferry::cli {

/// What the Python entry point adds. All are empty in the native binary.
struct Hooks {
  /// The file or folder of a model, fetching it if it is a hub name.
  std::function<std::filesystem::path(const std::filesystem::path& model)> resolve;
  /// `out` is empty for the cache.
  std::function<std::filesystem::path(const std::filesystem::path& name,
                                      const std::filesystem::path& out)>
      pull;
  Evaluator evaluate;
  Tuner tune;
};

/// Returns the exit status: 0, 1 if anything failed, or 2 for a wrong command line.
int main(const std::vector<std::string>& arguments, const Hooks& hooks);

}  // namespace inferry::cli
