#include <dlpack/dlpack.h>
#include <nanobind/stl/filesystem.h>
#include <nanobind/stl/optional.h>
#include <nanobind/stl/pair.h>
#include <nanobind/stl/string.h>
#include <nanobind/stl/string_view.h>
#include <nanobind/stl/vector.h>

#include "sharing.hpp"

namespace inferry::python {
namespace {

using namespace nb::literals;
using Version = std::pair<int, int>;

nb::tuple to_tuple(const Shape& shape) { return nb::tuple(nb::cast(shape)); }

Version dlpack_device(const Tensor& tensor) {
  return {tensor.device().is_cpu() ? kDLCPU : kDLCUDA, tensor.device().index};
}

nb::object export_dlpack(const Tensor& tensor, std::optional<intptr_t> stream,
                         std::optional<Version> max_version, std::optional<Version> device,
                         std::optional<bool> copy) {
  if (device && device != dlpack_device(tensor))
    throw nb::buffer_error("the tensor is on another device; copy it with to()");
  try {
    const Tensor shared = copy.value_or(false) ? tensor.clone() : tensor;
    // None and 1 are the default stream, and -1 asks for no waiting.
    return to_capsule(stream > 1 ? shared.for_stream(to_stream(*stream)) : shared,
                      max_version && max_version->first >= 1);
  } catch (const Error& error) {
    throw nb::buffer_error(error.what());
  }
}

Tensor sliced(const Tensor& tensor, int axis, const nb::slice& slice) {
  if (axis >= tensor.rank()) throw nb::index_error("too many indices for the tensor");
  const int64_t size = tensor.shape()[axis];
  const auto [start, stop, step, length] = slice.compute(size);
  if (step > 0) return tensor.slice(axis, start, stop, step);
  return tensor.flip(axis).slice(axis, size - 1 - start, size - 1 - stop, -step);
}

Tensor indexed(Tensor tensor, nb::handle index) {
  int axis = 0;
  for (const nb::handle part :
       nb::isinstance<nb::tuple>(index) ? nb::borrow<nb::tuple>(index) : nb::make_tuple(index)) {
    if (nb::isinstance<nb::slice>(part)) {
      tensor = sliced(tensor, axis++, nb::borrow<nb::slice>(part));
      continue;
    }
    int64_t position = 0;
    if (!nb::try_cast(part, position))
      throw nb::type_error("a tensor takes integers and slices; use numpy() for other indices");
    try {
      tensor = tensor.select(axis, position);
    } catch (const Error& error) {
      throw nb::index_error(error.what());
    }
  }
  return tensor;
}

size_t length(const Tensor& tensor) {
  if (tensor.rank() == 0) throw nb::type_error("a tensor of no dimensions has no length");
  return static_cast<size_t>(tensor.shape()[0]);
}

void bind_conversions(nb::module_& module) {
  module.def("tensor_of_strings", [](const std::vector<nb::bytes>& items, const Shape& shape) {
    std::vector<std::string> strings;
    strings.reserve(items.size());
    for (const nb::bytes& item : items) strings.emplace_back(item.c_str(), item.size());
    return Tensor::of(strings, shape);
  });
  module.def("strings_of_tensor", [](const Tensor& tensor) {
    const Tensor dense = tensor.contiguous();
    nb::list items;
    for (const std::string& text : dense.values<const std::string>())
      items.append(nb::bytes(text.data(), text.size()));
    return items;
  });
  // bfloat16 crosses to NumPy, which has no buffer format for it, as uint16.
  module.def("swap_bfloat16_and_uint16", [](const Tensor& tensor) {
    if (item_size(tensor.dtype()) != 2) throw nb::type_error("expected 16-bit elements");
    return Tensor::borrow(
        tensor.address(), tensor.shape(),
        tensor.dtype() == DType::bfloat16 ? DType::uint16 : DType::bfloat16,
        {std::make_shared<Tensor>(tensor), tensor.strides(), tensor.device(), tensor.read_only()});
  });
}

void bind_devices(nb::module_& module) {
  using Unlocked = nb::call_guard<nb::gil_scoped_release>;
  const auto on_device = [&](const char* name, auto function, const char* text) {
    module.def(
        name, [function](std::string_view device) { return function(parse_device(device)); },
        "device"_a = "cuda", Unlocked(), text);
  };
  on_device("gpu_name", gpu_name, "Raises, saying which part is missing, if it cannot be used.");
  on_device("synchronize", synchronize, "Waits until Inferry's work on the device is done.");
  on_device(
      "stream_of",
      [](Device device) { return reinterpret_cast<uintptr_t>(stream_of(device).handle); },
      "The address of Inferry's own CUDA stream.");
  module.def(
      "gpus",
      [] {
        std::vector<std::string> names;
        std::ranges::transform(gpus(), std::back_inserter(names),
                               [](Device device) { return to_string(device); });
        return names;
      },
      Unlocked(), "The GPUs that can be used here.");
  module.def("add_library_folder", add_library_folder);
}

}  // namespace

Tensor to_tensor(nb::handle object) {
  if (nb::isinstance<Tensor>(object)) return nb::cast<const Tensor&>(object);
  if (auto tensor = from_buffer(object)) return *std::move(tensor);
  try {
    if (PyObject_CheckBuffer(object.ptr()) == 0 && nb::hasattr(object, "__dlpack__"))
      return from_dlpack_object(object);
    return nb::cast<Tensor>(package_object("_arrays", "tensor_of")(object));
  } catch (const nb::python_error& error) {
    throw to_error(error, ErrorCode::invalid_argument);
  }
}

void bind_tensor(nb::module_& module) {
  static const std::array<PyType_Slot, 3> slots = {
      {{Py_bf_getbuffer, reinterpret_cast<void*>(get_buffer)},
       {Py_bf_releasebuffer, reinterpret_cast<void*>(release_buffer)},
       {0, nullptr}}};
  using Unlocked = nb::call_guard<nb::gil_scoped_release>;
  const auto numpy = [](nb::handle self) { return package_object("_arrays", "array_of")(self); };

  nb::class_<Tensor>(module, "Tensor", nb::type_slots(slots.data()),
                     "Shares the memory of a NumPy array or any DLPack tensor, in both directions.")
      .def(
          "__init__", [](Tensor* self, nb::handle data) { new (self) Tensor(to_tensor(data)); },
          "data"_a.none())
      .def_static(
          "empty",
          [](const Shape& shape, std::string_view dtype, std::string_view device) {
            return Tensor::empty(shape, parse_dtype(dtype), parse_device(device));
          },
          "shape"_a, "dtype"_a = "float32", "device"_a = "cpu")
      .def_static(
          "zeros",
          [](const Shape& shape, std::string_view dtype, std::string_view device) {
            return Tensor::zeros(shape, parse_dtype(dtype), parse_device(device));
          },
          "shape"_a, "dtype"_a = "float32", "device"_a = "cpu")
      .def_prop_ro("shape", [](const Tensor& self) { return to_tuple(self.shape()); })
      .def_prop_ro(
          "strides", [](const Tensor& self) { return to_tuple(self.strides()); }, "In elements.")
      .def_prop_ro("dtype", [](const Tensor& self) { return to_string(self.dtype()); })
      .def_prop_ro("device", [](const Tensor& self) { return to_string(self.device()); })
      .def_prop_ro("address",
                   [](const Tensor& self) { return reinterpret_cast<uintptr_t>(self.address()); })
      .def_prop_ro("ndim", &Tensor::rank)
      .def_prop_ro("size", &Tensor::size)
      .def_prop_ro("nbytes", &Tensor::nbytes)
      .def_prop_ro("read_only", &Tensor::read_only)
      .def_prop_ro("is_contiguous", &Tensor::is_contiguous)
      .def("reshape", &Tensor::reshape, "shape"_a, "A view; the tensor must be contiguous.")
      .def("permute", &Tensor::permute, "axes"_a)
      .def("clone", &Tensor::clone, Unlocked())
      .def(
          "to",
          [](const Tensor& self, std::string_view device) { return self.to(parse_device(device)); },
          "device"_a, Unlocked(), "The only way from a GPU to the host.")
      .def("contiguous", &Tensor::contiguous, Unlocked())
      .def(
          "cast",
          [](const Tensor& self, std::string_view dtype) { return self.cast(parse_dtype(dtype)); },
          "dtype"_a, Unlocked())
      .def("numpy", numpy,
           "An array on the same memory. Byte strings are copied to an array of objects.")
      .def(
          "__array__",
          [numpy](nb::handle self, nb::handle dtype, nb::handle copy) {
            return nb::module_::import_("numpy").attr("array")(numpy(self), "dtype"_a = dtype,
                                                               "copy"_a = copy);
          },
          "dtype"_a = nb::none(), "copy"_a = nb::none())
      .def("__dlpack__", export_dlpack, nb::kw_only(), "stream"_a = nb::none(),
           "max_version"_a = nb::none(), "dl_device"_a = nb::none(), "copy"_a = nb::none())
      .def("__dlpack_device__", dlpack_device)
      .def("__getitem__", indexed)
      .def("__len__", length)
      .def("__repr__", &Tensor::summary, Unlocked());
  bind_conversions(module);
  bind_devices(module);
}

}  // namespace inferry::python
