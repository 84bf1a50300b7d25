#pragma once

// A Tensor's memory, to and from Python's buffer protocol and DLPack capsules.

#include <optional>

#include "bindings.hpp"

namespace inferry::python {

/// Empty if the object has no buffer that a Tensor can describe.
std::optional<Tensor> from_buffer(nb::handle object);
Tensor from_dlpack_object(nb::handle object);

nb::object to_capsule(const Tensor& tensor, bool versioned);

int get_buffer(PyObject* self, Py_buffer* view, int flags);
void release_buffer(PyObject* self, Py_buffer* view);

}  // namespace inferry::python
