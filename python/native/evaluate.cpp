#include "evaluate.hpp"

#include <nanobind/stl/filesystem.h>
#include <nanobind/stl/optional.h>
#include <nanobind/stl/string.h>
#include <nanobind/stl/vector.h>

namespace inferry::python {

nb::dict label_options(const cli::EvalArguments& arguments) {
  nb::list class_map;
  for (const std::string& item : arguments.class_map) class_map.append(to_str(item));
  nb::dict options;
  options["class_map"] = class_map;
  options["images"] = arguments.images;
  options["names"] = arguments.names;
  options["column"] = to_str(arguments.column);
  options["ignore"] = arguments.ignore;
  return options;
}

std::string evaluate(const Model& model, const cli::EvalArguments& arguments) {
  using namespace nb::literals;
  return call_python(ErrorCode::invalid_argument, [&] {
    const Filters& filters = arguments.filters;
    return nb::cast<std::string>(package_object("_eval", "command")(
        DroppedWithoutGil<Model>(model), arguments.dataset, "score"_a = filters.score,
        "iou"_a = filters.iou, "max_objects"_a = filters.max_objects, **label_options(arguments)));
  });
}

}  // namespace inferry::python
