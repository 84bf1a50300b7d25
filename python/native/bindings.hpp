#pragma once

#include <nanobind/nanobind.h>
#include <unistd.h>

#include <memory>
#include <string_view>
#include <tuple>

#include "inferry/picture.hpp"

namespace inferry::python {

namespace nb = nanobind;

void bind_tensor(nb::module_& module);
void bind_pictures(nb::module_& module);
void bind_preprocess(nb::module_& module);
void bind_session(nb::module_& module);
void bind_hosted(nb::module_& module);
void bind_model(nb::module_& module);

/// Shares the memory of an array or a DLPack tensor. Only lists and strings are copied.
Tensor to_tensor(nb::handle object);
/// What cannot be a picture becomes a failed one.
Picture to_picture(nb::handle object);
std::vector<Picture> to_pictures(nb::handle sequence);

/// From the number that Python's libraries give for a CUDA stream.
inline Stream to_stream(uintptr_t address) {
  return {reinterpret_cast<void*>(address)};  // NOLINT(performance-no-int-to-ptr)
}

/// Keeps an object alive for C++, which may drop it on any thread.
std::shared_ptr<nb::object> keep(nb::handle object);
/// An object of one of the package's own modules.
nb::object package_object(const char* module, const char* name);

/// Never fails: bytes that are not UTF-8 are written out.
nb::str to_str(std::string_view text);
nb::object to_python(const Error& error);
/// An inferry.Error keeps its code, and any other exception gets `code`.
Error to_error(const nb::python_error& error, ErrorCode code);

/// Runs Python code from any thread, and throws what it raises as an Error.
template <class Work>
auto call_python(ErrorCode code, const Work& work) {
  const nb::gil_scoped_acquire gil;
  try {
    return work();
  } catch (const nb::python_error& error) {
    throw to_error(error, code);
  }
}

/// Owns an object whose destructor waits for threads that may need the GIL. A forked child has none
/// of those threads, so there the object is neither used nor destroyed.
template <class T>
class DroppedWithoutGil {
 public:
  explicit DroppedWithoutGil(T value) : value_(std::make_unique<T>(std::move(value))) {}
  DroppedWithoutGil(DroppedWithoutGil&&) noexcept = default;
  ~DroppedWithoutGil() {
    if (process_ != getpid()) std::ignore = value_.release();
    if (!value_) return;
    const nb::gil_scoped_release unlocked;
    value_.reset();
  }

  T& operator*() const {
    if (process_ != getpid())
      throw Error(ErrorCode::invalid_argument, "a stream cannot go on after a fork; start another");
    return *value_;
  }
  T* operator->() const { return &**this; }

 private:
  std::unique_ptr<T> value_;
  pid_t process_ = getpid();
};

}  // namespace inferry::python
