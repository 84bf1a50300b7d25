#pragma once

#include "bindings.hpp"
#include "eval.hpp"

namespace inferry::python {

/// What `add_label_options` read, as keywords.
nb::dict label_options(const cli::EvalArguments& arguments);
/// The command's Evaluator, which calls the package's.
std::string evaluate(const Model& model, const cli::EvalArguments& arguments);

}  // namespace inferry::python
