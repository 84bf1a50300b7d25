#include "sharing.hpp"

#include <dlpack/dlpack.h>

#include <algorithm>
#include <array>
#include <utility>

#include "inferry/dlpack.hpp"

namespace inferry::python {
namespace {

// The struct module's codes, in the order of DType. bfloat16 and byte strings have none.
constexpr std::array<const char*, std::tuple_size_v<ElementTypes>> kFormats = {
    "?", "b", "h", "i", "l", "B", "H", "I", "L", "e", "", "f", "d", ""};

std::optional<DType> buffer_dtype(const Py_buffer& view) {
  std::string_view format = view.format != nullptr ? view.format : "B";
  if (format.find_first_of("@=<") == 0) format.remove_prefix(1);
  if (format == "q") format = "l";
  if (format == "Q") format = "L";
  const auto* found = std::ranges::find(kFormats, format);
  const auto dtype = static_cast<DType>(found - kFormats.begin());
  if (format.empty() || found == kFormats.end() ||
      std::cmp_not_equal(item_size(dtype), view.itemsize))
    return std::nullopt;
  return dtype;
}

struct HeldBuffer {
  HeldBuffer() = default;
  HeldBuffer(const HeldBuffer&) = delete;
  HeldBuffer& operator=(const HeldBuffer&) = delete;
  ~HeldBuffer() {
    if (view.obj == nullptr || !nb::is_alive()) return;
    const nb::gil_scoped_acquire gil;
    PyBuffer_Release(&view);
  }

  Py_buffer view{};
};

template <class Managed>
constexpr const char* kCapsuleName =
    std::is_same_v<Managed, DLManagedTensor> ? "dltensor" : "dltensor_versioned";

template <class Managed>
nb::object wrap(Managed* managed) {
  // A consumer that takes the tensor renames the capsule.
  return nb::steal(PyCapsule_New(managed, kCapsuleName<Managed>, [](PyObject* capsule) {
    if (PyCapsule_IsValid(capsule, kCapsuleName<Managed>) == 0) return;
    auto* unused = static_cast<Managed*>(PyCapsule_GetPointer(capsule, kCapsuleName<Managed>));
    unused->deleter(unused);
  }));
}

template <class Managed>
Tensor unwrap(nb::handle capsule, const char* used_name) {
  auto* managed = static_cast<Managed*>(PyCapsule_GetPointer(capsule.ptr(), kCapsuleName<Managed>));
  if (managed == nullptr || PyCapsule_SetName(capsule.ptr(), used_name) != 0)
    throw nb::python_error();
  return from_dlpack(managed);
}

/// With `default_stream`, the producer makes CUDA's default stream, and so ours, wait for its own.
Tensor exported_by(nb::handle object, bool default_stream) {
  const nb::object export_capsule = object.attr("__dlpack__");
  const auto capsule_of = [&](auto&&... arguments) {
    return default_stream ? export_capsule(nb::arg("stream") = 1, std::move(arguments)...)
                          : export_capsule(std::move(arguments)...);
  };
  nb::object capsule;
  try {
    capsule = capsule_of(nb::arg("max_version") =
                             nb::make_tuple(DLPACK_MAJOR_VERSION, DLPACK_MINOR_VERSION));
  } catch (const nb::python_error& error) {
    // Producers older than DLPack 1.0 do not know the argument.
    if (!error.matches(PyExc_TypeError)) throw;
    capsule = capsule_of();
  }
  if (PyCapsule_IsValid(capsule.ptr(), kCapsuleName<DLManagedTensor>) != 0)
    return unwrap<DLManagedTensor>(capsule, "used_dltensor");
  return unwrap<DLManagedTensorVersioned>(capsule, "used_dltensor_versioned");
}

/// A GPU's tensor through DLPack's table of C functions, which runs no Python. Empty for any other.
std::optional<Tensor> exchanged_on_gpu(nb::handle object) {
  constexpr const char* kName = "dlpack_exchange_api";
  const nb::object table = nb::getattr(object.type(), "__dlpack_c_exchange_api__", nb::none());
  if (PyCapsule_IsValid(table.ptr(), kName) == 0) return std::nullopt;
  const auto* api = static_cast<const DLPackExchangeAPI*>(PyCapsule_GetPointer(table.ptr(), kName));
  if (api->header.version.major != DLPACK_MAJOR_VERSION) return std::nullopt;
  DLManagedTensorVersioned* managed = nullptr;
  if (api->managed_tensor_from_py_object_no_sync(object.ptr(), &managed) != 0)
    throw nb::python_error();
  Tensor tensor = from_dlpack(managed);
  if (tensor.device().is_cpu()) return std::nullopt;
  Stream stream;
  if (api->current_work_stream(kDLCUDA, tensor.device().index, &stream.handle) != 0)
    throw nb::python_error();
  follow_stream(tensor.device(), stream);
  return tensor;
}

}  // namespace

std::optional<Tensor> from_buffer(nb::handle object) {
  if (PyObject_CheckBuffer(object.ptr()) == 0) return std::nullopt;
  auto held = std::make_shared<HeldBuffer>();
  const Py_buffer& view = held->view;
  if (PyObject_GetBuffer(object.ptr(), &held->view, PyBUF_RECORDS_RO) != 0) {
    PyErr_Clear();
    return std::nullopt;
  }
  const auto dtype = buffer_dtype(view);
  if (!dtype || reinterpret_cast<uintptr_t>(view.buf) % view.itemsize != 0) return std::nullopt;
  Shape strides;
  if (view.strides != nullptr) strides.assign(view.strides, view.strides + view.ndim);
  for (int64_t& stride : strides) {
    if (stride % view.itemsize != 0) return std::nullopt;
    stride /= view.itemsize;
  }
  return Tensor::borrow(
      view.buf, Shape(view.shape, view.shape + view.ndim), *dtype,
      {.owner = held, .strides = std::move(strides), .read_only = view.readonly != 0});
}

Tensor from_dlpack_object(nb::handle object) {
  // Until a tensor has come from a GPU, the host's pay nothing for the question. The GIL guards it.
  static bool has_seen_gpu = false;
  if (!has_seen_gpu) {
    Tensor tensor = exported_by(object, false);
    if (tensor.device().is_cpu()) return tensor;
    has_seen_gpu = true;
  }
  if (auto tensor = exchanged_on_gpu(object)) return *std::move(tensor);
  const Tensor tensor = exported_by(object, false);
  return tensor.device().is_cpu() ? tensor : exported_by(object, true);
}

nb::object to_capsule(const Tensor& tensor, bool versioned) {
  return versioned ? wrap(to_dlpack(tensor)) : wrap(to_unversioned_dlpack(tensor));
}

int get_buffer(PyObject* self, Py_buffer* view, int flags) {
  const auto asks = [&](int request) { return (flags & request) == request; };
  const Tensor* tensor = nb::inst_ready(self) ? nb::inst_ptr<Tensor>(self) : nullptr;
  const char* format = tensor != nullptr ? kFormats.at(static_cast<size_t>(tensor->dtype())) : "";
  const bool needs_contiguous = !asks(PyBUF_STRIDES) || asks(PyBUF_C_CONTIGUOUS) ||
                                asks(PyBUF_ANY_CONTIGUOUS) || asks(PyBUF_F_CONTIGUOUS);
  if (tensor == nullptr || *format == '\0' || !tensor->device().is_cpu() ||
      (asks(PyBUF_WRITABLE) && tensor->read_only()) ||
      (needs_contiguous && !tensor->is_contiguous()) ||
      (asks(PyBUF_F_CONTIGUOUS) && tensor->rank() > 1)) {
    view->obj = nullptr;
    PyErr_SetString(PyExc_BufferError, "this tensor has no buffer of that kind");
    return -1;
  }
  const auto item = static_cast<Py_ssize_t>(item_size(tensor->dtype()));
  auto* strides = new Shape(tensor->strides());
  for (int64_t& stride : *strides) stride *= item;
  *view = {.buf = tensor->address(),
           .obj = Py_NewRef(self),
           .len = tensor->nbytes(),
           .itemsize = item,
           .readonly = static_cast<int>(tensor->read_only()),
           .ndim = asks(PyBUF_ND) ? tensor->rank() : 1,
           .format = asks(PyBUF_FORMAT) ? const_cast<char*>(format) : nullptr,
           .shape = asks(PyBUF_ND) ? const_cast<int64_t*>(tensor->shape().data()) : nullptr,
           .strides = asks(PyBUF_STRIDES) ? strides->data() : nullptr,
           .suboffsets = nullptr,
           .internal = strides};
  return 0;
}

void release_buffer(PyObject* /*self*/, Py_buffer* view) {
  delete static_cast<Shape*>(view->internal);
}

}  // namespace inferry::python
