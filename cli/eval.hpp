#pragma once

#include "inferry/model.hpp"

namespace CLI {
class App;
}

namespace inferry::cli {

struct EvalArguments {
  std::filesystem::path dataset;
  std::optional<std::filesystem::path> images;
  std::optional<std::filesystem::path> names;
  std::vector<std::string> class_map;
  std::string column;
  int ignore = 255;
  bool per_class = false;
  Filters filters;
};

/// Scores a model, and gives the evaluation as JSON.
using Evaluator = std::function<std::string(const Model&, const EvalArguments&)>;

/// Those that say how to read a data set.
void add_label_options(CLI::App& command, EvalArguments& arguments);
void add_eval_options(CLI::App& command, EvalArguments& arguments);
/// Prints what an Evaluator gave, and returns whether every picture could be used.
bool print_evaluation(const std::string& json, bool as_json, bool per_class);

}  // namespace inferry::cli
