#pragma once

#include "bindings.hpp"
#include "cli.hpp"

namespace inferry::python {

/// The command's Tuner, which calls the package's.
std::string tune(const cli::TuneArguments& arguments);
/// What the package needs to write a model's folder anew.
void bind_tuning(nb::module_& module);

}  // namespace inferry::python
