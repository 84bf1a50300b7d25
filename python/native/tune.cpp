#include "tune.hpp"

#include <nanobind/stl/filesystem.h>
#include <nanobind/stl/optional.h>
#include <nanobind/stl/string.h>
#include <nanobind/stl/string_view.h>
#include <nanobind/stl/vector.h>

#include "evaluate.hpp"

namespace inferry::python {
namespace {

using namespace nb::literals;
using Path = std::filesystem::path;

/// Python has no empty path.
template <class Owner>
void def_path(nb::class_<Owner>& type, const char* name, Path Owner::* member) {
  type.def_prop_rw(
      name,
      [member](const Owner& self) {
        return (self.*member).empty() ? std::nullopt : std::optional(self.*member);
      },
      [member](Owner& self, Path path) { self.*member = std::move(path); });
}

}  // namespace

std::string tune(const cli::TuneArguments& arguments) {
  return call_python(ErrorCode::invalid_argument, [&] {
    const Path& labels = arguments.labels.dataset;
    return nb::cast<std::string>(package_object("_tune", "command")(
        arguments.model, arguments.inputs, arguments.out, arguments.as_json,
        "goal"_a = to_str(arguments.goal), "engine"_a = to_str(arguments.engine),
        "threads"_a = arguments.threads, "precisions"_a = arguments.precisions,
        "max_loss"_a = arguments.max_loss, "agreement"_a = arguments.agreement,
        "max_pictures"_a = arguments.max_pictures,
        "labels"_a = labels.empty() ? std::nullopt : std::optional(labels),
        **label_options(arguments.labels)));
  });
}

void bind_tuning(nb::module_& module) {
  using Parts = ModelSpec::Parts;
  nb::class_<Parts> parts(module, "Parts");
  def_path(parts, "detect", &Parts::detect);
  def_path(parts, "orient", &Parts::orient);
  def_path(parts, "recognize", &Parts::recognize);
  def_path(parts, "classify", &Parts::classify);
  def_path(parts, "embed", &Parts::embed);

  nb::class_<ModelSpec> spec(module, "Spec");
  def_path(spec, "config", &ModelSpec::config);
  def_path(spec, "model", &ModelSpec::model);
  def_path(spec, "labels_file", &ModelSpec::labels_file);
  spec.def_rw("parts", &ModelSpec::parts)
      .def("to_yaml", [](const ModelSpec& self) { return to_str(to_yaml(self)); })
      .def(
          "set_runtime",
          [](ModelSpec& self, std::string engine, int threads, int streams, int batch_size,
             std::string_view precision) {
            self.runtime = {
                std::move(engine), threads, streams, batch_size,
                precision.empty() ? std::nullopt : std::optional(parse_dtype(precision))};
          },
          "engine"_a = "", "threads"_a = 0, "streams"_a = 0, "batch_size"_a = 0,
          "precision"_a = "");
  module.def("find_spec", find_spec);
  module.def("network_file", [](const Session& session) { return session.source().path; });
}

}  // namespace inferry::python
