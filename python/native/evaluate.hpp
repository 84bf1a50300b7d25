#pragma once

#include "eval.hpp"

namespace inferry::python {

/// The command's Evaluator, which calls the package's.
std::string evaluate(const Model& model, const cli::EvalArguments& arguments);

}  // namespace inferry::python
