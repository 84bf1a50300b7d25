#include "evaluate.hpp"

#include <nanobind/stl/filesystem.h>
#include <nanobind/stl/optional.h>
#include <nanobind/stl/string.h>
#include <nanobind/stl/vector.h>

#include "bindings.hpp"

namespace inferry::python {

std::string evaluate(const Model& model, const cli::EvalArguments& arguments) {
  using namespace nb::literals;
  return call_python(ErrorCode::invalid_argument, [&] {
    nb::list class_map;
    for (const std::string& item : arguments.class_map) class_map.append(to_str(item));
    const Filters& filters = arguments.filters;
    return nb::cast<std::string>(package_object("_eval", "command")(
        DroppedWithoutGil<Model>(model), arguments.dataset, class_map,
        "images"_a = arguments.images, "names"_a = arguments.names,
        "column"_a = to_str(arguments.column), "ignore"_a = arguments.ignore,
        "score"_a = filters.score, "iou"_a = filters.iou, "max_objects"_a = filters.max_objects));
  });
}

}  // namespace inferry::python
