#include "inferry/model.hpp"

#include <nanobind/stl/filesystem.h>
#include <nanobind/stl/map.h>
#include <nanobind/stl/optional.h>
#include <nanobind/stl/string.h>
#include <nanobind/stl/string_view.h>
#include <nanobind/stl/vector.h>

#include <format>

#include "bindings.hpp"

namespace inferry::python {
namespace {

using namespace nb::literals;
using HeldModel = DroppedWithoutGil<Model>;
using HeldStream = DroppedWithoutGil<ResultStream>;

nb::object source_of(const Result& result) {
  if (result.source.empty()) return nb::none();
  return nb::steal(
      PyUnicode_DecodeFSDefaultAndSize(result.source.data(), std::ssize(result.source)));
}

void bind_result(nb::module_& module) {
  const auto quoted = [](std::string_view text) {
    return std::string(nb::repr(to_str(text)).c_str());
  };
  nb::class_<ClassScore>(module, "ClassScore")
      .def_ro("id", &ClassScore::id)
      .def_prop_ro("label", [](const ClassScore& self) { return to_str(self.label); })
      .def_ro("score", &ClassScore::score)
      .def("__repr__", [quoted](const ClassScore& self) {
        return std::format("ClassScore(id={}, label={}, score={:.4f})", self.id, quoted(self.label),
                           self.score);
      });

  nb::class_<Result>(module, "Result", "A model's answer for one picture.")
      .def_prop_ro("source", source_of)
      .def_ro("width", &Result::width)
      .def_ro("height", &Result::height)
      .def_prop_ro(
          "classes", [](const Result& self) { return self.classes; }, "Best first.")
      .def_prop_ro(
          "error",
          [](const Result& self) { return self.error ? to_python(*self.error) : nb::none(); })
      .def("to_json", &Result::to_json)
      .def(
          "to_dict",
          [](const Result& self) {
            return nb::module_::import_("json").attr("loads")(self.to_json());
          },
          "What `inferry run --json` prints.")
      .def("__repr__", [](const Result& self) { return "Result(" + self.to_json() + ")"; });
}

Model::Source pictures_of(nb::handle iterable) {
  return [iterator = keep(nb::iter(iterable))]() -> std::optional<Picture> {
    const nb::gil_scoped_acquire gil;
    const nb::object item = nb::steal(PyIter_Next(iterator->ptr()));
    if (PyErr_Occurred() != nullptr) throw nb::python_error();
    return item.is_valid() ? std::optional(to_picture(item)) : std::nullopt;
  };
}

}  // namespace

void bind_model(nb::module_& module) {
  using Unlocked = nb::call_guard<nb::gil_scoped_release>;
  bind_result(module);
  nb::class_<HeldStream>(module, "ResultStream")
      .def("next", [](const HeldStream& self) { return self->next(); }, Unlocked());

  nb::class_<HeldModel>(module, "Model")
      .def(
          "__init__",
          [](HeldModel* self, const std::filesystem::path& path, std::string engine,
             std::string_view device, int threads, int batch_size, std::optional<int> top_k,
             std::string_view mode, Limits limits, EngineOptions options) {
            new (self) HeldModel(load(path, {std::move(engine),
                                             parse_device(device),
                                             threads,
                                             batch_size,
                                             parse_decode(mode),
                                             limits,
                                             std::move(options),
                                             {},
                                             {.top_k = top_k}}));
          },
          "path"_a, "engine"_a, "device"_a, "threads"_a, "batch_size"_a, "top_k"_a.none(),
          "decode"_a, "limits"_a, "options"_a, Unlocked())
      .def_prop_ro("session", [](const HeldModel& self) { return self->session(); })
      .def_prop_ro("yaml", [](const HeldModel& self) { return to_str(to_yaml(self->spec())); })
      .def_prop_ro("labels",
                   [](const HeldModel& self) {
                     nb::list labels;
                     for (const std::string& label : self->labels()) labels.append(to_str(label));
                     return labels;
                   })
      .def(
          "one",
          [](const HeldModel& self, nb::handle object) {
            const Picture picture = to_picture(object);
            const nb::gil_scoped_release unlocked;
            return (*self)(picture);
          },
          "picture"_a.none())
      .def("many",
           [](const HeldModel& self, nb::handle objects) {
             const auto pictures = to_pictures(objects);
             const nb::gil_scoped_release unlocked;
             return (*self)(pictures);
           })
      .def("stream", [](const HeldModel& self, nb::handle iterable) {
        return HeldStream(self->stream(pictures_of(iterable)));
      });
}

}  // namespace inferry::python
