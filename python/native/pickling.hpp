#pragma once

#include "bindings.hpp"
#include "inferry/preprocess.hpp"

namespace inferry::python {

/// Lets pickle take the classes that hold only data. They must be bound already.
void bind_pickling();

nb::object state_of(const Batch& batch);
Batch batch_from(nb::handle state);

}  // namespace inferry::python
