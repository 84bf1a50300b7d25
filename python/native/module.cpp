#include <nanobind/stl/filesystem.h>
#include <nanobind/stl/optional.h>
#include <nanobind/stl/string.h>
#include <nanobind/stl/string_view.h>
#include <nanobind/stl/vector.h>

#include "bindings.hpp"
#include "cli.hpp"
#include "evaluate.hpp"
#include "inferry/model.hpp"
#include "inferry/system.hpp"
#include "inputs.hpp"
#include "pickling.hpp"
#include "tune.hpp"

namespace inferry::python {
namespace {

namespace fs = std::filesystem;

void raise_error(const std::exception_ptr& thrown, void* /*payload*/) {
  try {
    std::rethrow_exception(thrown);
  } catch (const Error& error) {
    const nb::object instance = to_python(error);
    PyErr_SetObject(instance.type().ptr(), instance.ptr());
  }
}

int run_command(const std::vector<nb::bytes>& arguments, const nb::callable& resolve,
                const nb::callable& pull) {
  std::vector<std::string> texts;
  texts.reserve(arguments.size());
  for (const nb::bytes& argument : arguments) texts.emplace_back(argument.c_str(), argument.size());
  const cli::Hooks hooks{.resolve =
                             [&](const fs::path& model) {
                               return call_python(ErrorCode::invalid_model, [&] {
                                 return nb::cast<fs::path>(resolve(model));
                               });
                             },
                         .pull =
                             [&](const fs::path& name, const fs::path& out) {
                               return call_python(ErrorCode::invalid_model, [&] {
                                 return nb::cast<fs::path>(
                                     pull(name, out.empty() ? std::nullopt : std::optional(out)));
                               });
                             },
                         .evaluate = evaluate,
                         .tune = tune};
  const nb::gil_scoped_release unlocked;
  return cli::main(texts, hooks);
}

void bind_system(nb::module_& module) {
  module.attr("__version__") = version();
  module.def("run_command", run_command);
  module.def("has_picture_extension", cli::has_picture_extension);
  module.def("available_cores", available_cores);
  module.def("hub_folder", hub_folder);
  module.def("locate_model", locate_model);
  module.def("release_idle_memory", release_idle_memory,
             "Gives the buffer pools' idle memory back to the system.");
  module.def(
      "memory_stats", [](std::string_view device) { return memory_stats(parse_device(device)); },
      nb::arg("device") = "cpu",
      "What the pool behind tensors, rows and file contents holds, or a GPU's.");
  nb::class_<MemoryStats>(module, "MemoryStats")
      .def_ro("allocations", &MemoryStats::allocations)
      .def_ro("used_bytes", &MemoryStats::used_bytes)
      .def_ro("idle_bytes", &MemoryStats::idle_bytes)
      .def_ro("peak_used_bytes", &MemoryStats::peak_used_bytes);
}

}  // namespace

std::shared_ptr<nb::object> keep(nb::handle object) {
  return {new nb::object(nb::borrow(object)), [](nb::object* kept) {
            if (!nb::is_alive()) return;
            const nb::gil_scoped_acquire gil;
            delete kept;
          }};
}

nb::object package_object(const char* module, const char* name) {
  return nb::module_::import_((std::string("inferry.") + module).c_str()).attr(name);
}

nb::str to_str(std::string_view text) {
  return nb::steal<nb::str>(
      PyUnicode_DecodeUTF8(text.data(), static_cast<Py_ssize_t>(text.size()), "backslashreplace"));
}

nb::object to_python(const Error& error) {
  return package_object("_error", "Error")(to_str(error.what()), to_string(error.code()));
}

Error to_error(const nb::python_error& error, ErrorCode code) {
  if (error.matches(PyExc_KeyboardInterrupt)) {
    // It is raised again once control is back in Python.
    PyErr_SetInterrupt();
    return {ErrorCode::cancelled, "interrupted"};
  }
  const nb::tuple described =
      nb::cast<nb::tuple>(package_object("_error", "describe")(error.value()));
  for (int known = 0; known <= static_cast<int>(ErrorCode::cancelled); ++known) {
    if (to_string(static_cast<ErrorCode>(known)) == nb::cast<std::string>(described[1]))
      code = static_cast<ErrorCode>(known);
  }
  return {code, nb::cast<std::string>(described[0])};
}

}  // namespace inferry::python

NB_MODULE(_native, module) {
  using namespace inferry::python;
  // Objects that live until the interpreter exits are not leaks.
  nb::set_leak_warnings(false);
  nb::register_exception_translator(raise_error);
  bind_system(module);
  bind_tensor(module);
  bind_pictures(module);
  bind_preprocess(module);
  bind_session(module);
  bind_hosted(module);
  bind_model(module);
  bind_tuning(module);
  bind_pickling();
}
