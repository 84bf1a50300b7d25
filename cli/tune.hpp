#pragma once

#include "eval.hpp"

namespace inferry::cli {

struct TuneArguments {
  std::filesystem::path model;
  std::vector<std::filesystem::path> inputs;
  std::filesystem::path out;
  std::string goal = "throughput";
  std::string engine = "auto";
  int threads = 0;
  std::vector<std::string> precisions = {"int8"};
  double max_loss = 0.01;
  std::optional<double> agreement;
  int max_pictures = 600;
  EvalArguments labels;  ///< Its `dataset` may be empty.
  bool as_json = false;
};

/// Writes the tuned folder, and gives what to print.
using Tuner = std::function<std::string(const TuneArguments&)>;

void add_tune_command(CLI::App& app, TuneArguments& arguments);
/// `tuner` is empty in the native binary.
bool tune(const TuneArguments& arguments, const Tuner& tuner);

}  // namespace inferry::cli
