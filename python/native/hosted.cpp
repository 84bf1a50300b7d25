// Engines and converters that are written in Python.

#include <nanobind/stl/filesystem.h>
#include <nanobind/stl/map.h>
#include <nanobind/stl/optional.h>
#include <nanobind/stl/string.h>
#include <nanobind/stl/vector.h>

#include "bindings.hpp"
#include "inferry/converter.hpp"

namespace inferry::python {
namespace {

using namespace nb::literals;
namespace fs = std::filesystem;

template <class T>
nb::list to_list(std::span<const T> items) {
  nb::list list;
  for (const T& item : items) list.append(nb::cast(item, nb::rv_policy::copy));
  return list;
}

/// Leaves the wording of any exception but an inferry.Error to the Session, as for a native engine.
template <class Work>
auto call_engine(const Work& work) {
  try {
    return call_python(ErrorCode::engine_failure, work);
  } catch (const Error& error) {
    if (error.code() == ErrorCode::engine_failure) throw std::runtime_error(error.what());
    throw;
  }
}

class HostedNetwork final : public Network {
 public:
  explicit HostedNetwork(nb::handle network) : network_(keep(network)) {
    for (const nb::handle info : network.attr("inputs"))
      inputs.push_back(nb::cast<TensorInfo>(info));
    for (const nb::handle info : network.attr("outputs"))
      outputs.push_back(nb::cast<TensorInfo>(info));
    on_device = nb::cast<bool>(nb::getattr(network, "on_device", nb::bool_(false)));
  }

  void run(std::span<const Tensor> given, std::vector<Output>& results) override {
    call_engine([&] {
      const nb::object produced = network_->attr("run")(to_list(given));
      results.clear();
      if (!nb::isinstance<nb::dict>(produced)) {
        for (const nb::handle value : produced)
          results.push_back({to_tensor(value), "output_" + std::to_string(results.size())});
      } else if (outputs.empty()) {
        for (const auto [name, value] : nb::borrow<nb::dict>(produced))
          results.push_back({to_tensor(value), nb::str(name).c_str()});
      } else {
        for (const TensorInfo& output : outputs)
          results.push_back({to_tensor(produced[output.name.c_str()])});
      }
    });
    if (!outputs.empty() && results.size() != outputs.size()) {
      throw std::runtime_error("it declares " + std::to_string(outputs.size()) +
                               " outputs and gave " + std::to_string(results.size()));
    }
  }

 private:
  std::shared_ptr<nb::object> network_;
};

nb::object to_python(const ModelSource& source) {
  const auto bytes = [](std::span<const uint8_t> data) {
    return data.empty() ? nb::none() : nb::object(nb::bytes(data.data(), data.size()));
  };
  const bool is_object = source.format == "object";
  return package_object("_engine", "ModelSource")(
      "format"_a = source.format,
      "path"_a = source.path.empty() ? std::nullopt : std::optional(source.path),
      "data"_a = bytes(source.bytes), "weights"_a = bytes(source.weights),
      "object"_a = is_object ? *static_cast<const nb::object*>(source.owner.get()) : nb::none());
}

class HostedEngine final : public Engine {
 public:
  explicit HostedEngine(nb::handle engine)
      : engine_(keep(engine)),
        formats_(nb::cast<std::vector<std::string>>(engine.attr("formats"))) {}

  std::vector<std::string> formats() const override { return formats_; }

  void check_available() override {
    call_python(ErrorCode::engine_unavailable, [&] { engine_->attr("check_available")(); });
  }

  std::unique_ptr<Network> load(const ModelSource& source, const LoadOptions& options) override {
    return call_engine([&] {
      const nb::object settings = package_object("_engine", "LoadOptions")(
          to_string(options.device), options.threads, options.streams, options.options);
      return std::make_unique<HostedNetwork>(engine_->attr("load")(to_python(source), settings));
    });
  }

 private:
  std::shared_ptr<nb::object> engine_;
  std::vector<std::string> formats_;
};

class HostedConverter final : public Converter {
 public:
  explicit HostedConverter(nb::handle converter) : converter_(keep(converter)) {}

  std::vector<Tensor> to_engine(std::span<const Tensor> given, std::span<const TensorInfo> inputs,
                                Stream stream) const override {
    return call_python(ErrorCode::invalid_argument, [&] {
      std::vector<Tensor> made;
      for (const nb::handle value :
           converter_->attr("to_engine")(to_list(given), to_list(inputs), address(stream)))
        made.push_back(to_tensor(value));
      return made;
    });
  }

  Tensor from_engine(const Tensor& output, std::span<const Tensor> given,
                     Stream stream) const override {
    return call_python(ErrorCode::invalid_argument, [&] {
      return to_tensor(
          converter_->attr("from_engine")(Tensor(output), to_list(given), address(stream)));
    });
  }

 private:
  static uintptr_t address(Stream stream) { return reinterpret_cast<uintptr_t>(stream.handle); }

  std::shared_ptr<nb::object> converter_;
};

}  // namespace

void bind_hosted(nb::module_& module) {
  module.def(
      "register_engine",
      [](const std::string& name, nb::handle engine) {
        register_engine(name, engine.is_none() ? nullptr : std::make_shared<HostedEngine>(engine));
      },
      "name"_a, "engine"_a.none(),
      "Adds an Engine, or replaces or (with None) removes one that was added.");
  module.def(
      "register_converter",
      [](const std::string& name, nb::handle converter) {
        register_converter(
            name, converter.is_none() ? nullptr : std::make_shared<HostedConverter>(converter));
      },
      "name"_a, "converter"_a.none(),
      "Adds a Converter, or replaces or (with None) removes one that was added.");
  module.def("set_paddle_converter", [](nb::handle convert) {
    set_paddle_converter([kept = keep(convert)](const fs::path& model, const fs::path& target) {
      call_python(ErrorCode::invalid_model, [&] { (*kept)(model, target); });
    });
  });
}

}  // namespace inferry::python
