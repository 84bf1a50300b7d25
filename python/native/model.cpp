#include "inferry/model.hpp"

#include <nanobind/stl/filesystem.h>
#include <nanobind/stl/map.h>
#include <nanobind/stl/optional.h>
#include <nanobind/stl/string.h>
#include <nanobind/stl/string_view.h>
#include <nanobind/stl/vector.h>

#include "result.hpp"

namespace inferry::python {
namespace {

using namespace nb::literals;
using HeldModel = DroppedWithoutGil<Model>;
using HeldStream = DroppedWithoutGil<ResultStream>;

/// Lets Ctrl-C end a wait.
void run_signal_handlers() {
  const nb::gil_scoped_acquire gil;
  if (PyErr_CheckSignals() != 0) throw nb::python_error();
}

HeldResult with_picture(Result result, std::shared_ptr<const Picture> picture) {
  return {std::move(result), picture, std::move(picture)};
}

/// Holding every frame would undo a stream's bound on memory, so only a path is kept.
std::optional<HeldResult> next_result(const HeldStream& stream) {
  auto result = stream->next(run_signal_handlers);
  if (!result) return std::nullopt;
  HeldResult held = with_picture(*std::move(result), stream->picture());
  if (!std::holds_alternative<Picture::File>(held.kept->content())) held.kept = nullptr;
  return held;
}

Postprocessor to_postprocessor(nb::handle function) {
  if (function.is_none()) return nullptr;
  return [function = keep(function)](const TensorMap& outputs, const Mapping& mapping) {
    return call_python(ErrorCode::invalid_argument, [&]() -> Result {
      const nb::object answer = (*function)(to_dict(outputs), Mapping(mapping));
      if (!nb::isinstance<HeldResult>(answer))
        throw Error(ErrorCode::invalid_argument, "the postprocessor must return an inferry.Result");
      return nb::cast<const HeldResult&>(answer);
    });
  };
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
  bind_draw(module, bind_result(module));
  nb::class_<HeldStream>(module, "ResultStream").def("next", next_result, Unlocked());

  nb::class_<Filters>(module, "Filters")
      .def(nb::init<std::optional<int>, std::optional<double>, std::optional<double>,
                    std::vector<std::string>, std::optional<int>>(),
           "top_k"_a.none(), "score"_a.none(), "iou"_a.none(), "classes"_a, "max_objects"_a.none());
  module.def("parts_of", [](const std::filesystem::path& model) {
    try {
      return read_spec(model).parts.all();
    } catch (const Error&) {
      return std::vector<std::filesystem::path>();  // Loading it will say what is wrong.
    }
  });

  nb::class_<HeldModel>(module, "Model")
      .def(
          "__init__",
          [](HeldModel* self, const std::filesystem::path& path, std::string engine,
             std::string_view device, int threads, int batch_size, std::string_view mode,
             Limits limits, EngineOptions engine_options, std::optional<std::string_view> task,
             Filters filters, std::optional<bool> normalize, bool raw, nb::handle postprocess,
             int streams) {
            const ModelOptions options{std::move(engine),
                                       parse_device(device),
                                       threads,
                                       batch_size,
                                       std::nullopt,
                                       parse_decode(mode),
                                       limits,
                                       std::move(engine_options),
                                       task ? std::optional(parse_task(*task)) : std::nullopt,
                                       std::move(filters),
                                       normalize,
                                       raw,
                                       to_postprocessor(postprocess),
                                       streams};
            const nb::gil_scoped_release unlocked;
            new (self) HeldModel(load(path, options));
          },
          "path"_a, "engine"_a, "device"_a, "threads"_a, "batch_size"_a, "decode"_a, "limits"_a,
          "options"_a, "task"_a.none(), "filters"_a, "normalize"_a.none(), "raw"_a,
          "postprocess"_a.none(), "streams"_a)
      .def_prop_ro("task",
                   [](const HeldModel& self) {
                     const auto task = self->spec().task;
                     return task ? std::optional(to_string(*task)) : std::nullopt;
                   })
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
          [](const HeldModel& self, nb::handle object, const Filters& filters) {
            const auto picture = std::make_shared<Picture>(to_picture(object));
            const nb::gil_scoped_release unlocked;
            return with_picture((*self)(*picture, filters, run_signal_handlers), picture);
          },
          "picture"_a.none(), "filters"_a)
      .def("many",
           [](const HeldModel& self, nb::handle objects, const Filters& filters) {
             auto pictures = to_pictures(objects);
             const nb::gil_scoped_release unlocked;
             std::vector<HeldResult> results;
             results.reserve(pictures.size());
             for (Result& result : (*self)(pictures, filters, run_signal_handlers))
               results.push_back(
                   with_picture(std::move(result),
                                std::make_shared<Picture>(std::move(pictures[results.size()]))));
             return results;
           })
      .def("stream", [](const HeldModel& self, nb::handle iterable, const Filters& filters) {
        return HeldStream(self->stream(pictures_of(iterable), filters));
      });
}

}  // namespace inferry::python
