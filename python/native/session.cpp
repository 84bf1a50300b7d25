#include "inferry/session.hpp"

#include <nanobind/stl/filesystem.h>
#include <nanobind/stl/map.h>
#include <nanobind/stl/optional.h>
#include <nanobind/stl/string.h>
#include <nanobind/stl/string_view.h>
#include <nanobind/stl/variant.h>
#include <nanobind/stl/vector.h>

#include "bindings.hpp"

namespace inferry::python {
namespace {

using namespace nb::literals;

/// A size, the name of a dynamic dimension, or None for one without a name.
using PythonDimension = std::optional<std::variant<int64_t, std::string>>;

TensorInfo make_info(std::string name, std::optional<std::string_view> dtype,
                     const std::optional<std::vector<PythonDimension>>& shape) {
  TensorInfo info{.name = std::move(name)};
  if (dtype) info.dtype = parse_dtype(*dtype);
  if (!shape) return info;
  auto& dimensions = info.shape.emplace();
  for (const PythonDimension& given : *shape) {
    Dimension& dimension = dimensions.emplace_back();
    if (!given) continue;
    if (const auto* size = std::get_if<int64_t>(&*given))
      dimension.size = std::max(*size, Dimension::kDynamic);
    if (const auto* label = std::get_if<std::string>(&*given)) dimension.name = *label;
  }
  return info;
}

nb::object shape_of(const TensorInfo& info) {
  if (!info.shape) return nb::none();
  nb::list sizes;
  for (const auto& [size, name] : *info.shape) {
    sizes.append(size != Dimension::kDynamic
                     ? nb::cast(size)
                     : (name.empty() ? nb::none() : nb::object(to_str(name))));
  }
  return nb::tuple(sizes);
}

/// What `inferry.Via` holds: a Binding that gets its name from its place in a dict.
struct Via {
  Binding binding;
};

/// The caller's dict of arrays and Vias.
struct NamedValues {
  NamedValues(nb::handle mapping, std::string_view what) {
    if (mapping.is_none()) return;
    if (!nb::isinstance<nb::dict>(mapping) && !nb::hasattr(mapping, "keys")) {
      throw Error(ErrorCode::invalid_argument, "expected a dict from " + std::string(what) +
                                                   " names to arrays, got " +
                                                   nb::inst_name(mapping).c_str());
    }
    for (const auto [key, value] : nb::isinstance<nb::dict>(mapping)
                                       ? nb::borrow<nb::dict>(mapping)
                                       : nb::borrow<nb::dict>(nb::handle(
                                             reinterpret_cast<PyObject*>(&PyDict_Type))(mapping))) {
      std::string name = nb::str(key).c_str();
      if (nb::isinstance<Via>(value)) {
        converted.push_back(nb::cast<const Via&>(value).binding);
        converted.back().name = std::move(name);
        continue;
      }
      try {
        plain.emplace(name, to_tensor(value));
      } catch (const Error& error) {
        throw Error(error.code(), std::string(what) + " '" + name + "': " + error.what());
      }
    }
  }

  std::vector<Binding> bindings() const {
    std::vector<Binding> all = converted;
    for (const auto& [name, tensor] : plain) all.push_back({.name = name, .tensors = {tensor}});
    return all;
  }

  TensorMap plain;
  std::vector<Binding> converted;
};

nb::dict run(const Session& session, nb::handle given, nb::handle wanted, uintptr_t stream) {
  const NamedValues inputs(given, "input");
  const NamedValues outputs(wanted, "output");
  TensorMap results;
  {
    const nb::gil_scoped_release unlocked;
    const bool is_plain = inputs.converted.empty() && outputs.converted.empty() && stream == 0;
    results = is_plain ? session.run(inputs.plain, outputs.plain)
                       : session.run_with(inputs.bindings(), outputs.bindings(), to_stream(stream));
  }
  nb::dict named;
  // In the model's order, as far as it declares one.
  for (const TensorInfo& output : session.outputs()) {
    if (auto node = results.extract(output.name))
      named[to_str(output.name)] = std::move(node.mapped());
  }
  for (auto& [name, tensor] : results) named[to_str(name)] = std::move(tensor);
  return named;
}

ModelSource source_of(nb::handle model, nb::handle weights, std::string format) {
  if (std::filesystem::path path; !nb::isinstance<nb::bytes>(model) && nb::try_cast(model, path))
    return {.path = path, .format = std::move(format)};
  if (!nb::isinstance<nb::bytes>(model)) return {.owner = keep(model), .format = "object"};
  const auto span_of = [](nb::handle object) {
    const nb::bytes bytes = object.is_none() ? nb::bytes("") : nb::cast<nb::bytes>(object);
    return std::span(static_cast<const uint8_t*>(bytes.data()), bytes.size());
  };
  return {.bytes = span_of(model),
          .weights = span_of(weights),
          .owner = keep(nb::make_tuple(model, weights)),
          .format = std::move(format)};
}

}  // namespace

void bind_session(nb::module_& module) {
  nb::class_<TensorInfo>(
      module, "TensorInfo",
      "An input or output of a network. None stands for what the model does not state.")
      .def(nb::new_(&make_info), "name"_a, "dtype"_a = nb::none(), "shape"_a = nb::none())
      .def_prop_ro("name", [](const TensorInfo& self) { return to_str(self.name); })
      .def_prop_ro("dtype",
                   [](const TensorInfo& self) {
                     return self.dtype ? std::optional(to_string(*self.dtype)) : std::nullopt;
                   })
      .def_prop_ro("shape", shape_of, "A dynamic dimension is its name, or None.")
      .def("__repr__", [](const TensorInfo& self) {
        return to_str("TensorInfo(" + self.name + ": " + type_string(self) + ")");
      });

  nb::class_<Via>(
      module, "Via",
      "Sends an input or output through a named converter, with that converter's arrays.")
      .def(
          "__init__",
          [](Via* self, std::string converter, const nb::args& arrays,
             std::vector<std::string> also) {
            Binding binding{.name = {}, .converter = std::move(converter), .also = std::move(also)};
            for (const nb::handle array : arrays) binding.tensors.push_back(to_tensor(array));
            new (self) Via{std::move(binding)};
          },
          "converter"_a, "arrays"_a, "also"_a = nb::tuple());

  nb::class_<Session>(module, "Session")
      .def(
          "__init__",
          [](Session* self, nb::handle model, nb::handle weights, std::string format,
             std::string engine, std::string_view device, int threads, int streams,
             EngineOptions options) {
            const ModelSource source = source_of(model, weights, std::move(format));
            const nb::gil_scoped_release unlocked;
            new (self) Session(source, {std::move(engine), parse_device(device), threads, streams,
                                        std::move(options)});
          },
          "model"_a.none(), "weights"_a.none(), "format"_a, "engine"_a, "device"_a, "threads"_a,
          "streams"_a, "options"_a)
      .def_prop_ro("inputs", [](const Session& self) { return self.inputs(); })
      .def_prop_ro("outputs", [](const Session& self) { return self.outputs(); })
      .def_prop_ro("engine", &Session::engine)
      .def_prop_ro("engine_reason", &Session::engine_reason)
      .def("run", run, "inputs"_a.none(), "outputs"_a.none(), "stream"_a = 0);

  using Unlocked = nb::call_guard<nb::gil_scoped_release>;
  module.def("engines", engines, Unlocked(), "The names of the engines that can be used here.");
  module.def("set_engine_library", set_engine_library);
  module.def("paddle_as_onnx", paddle_as_onnx, Unlocked());
}

}  // namespace inferry::python
