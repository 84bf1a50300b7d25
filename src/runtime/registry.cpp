#include "runtime/registry.hpp"

#include <algorithm>
#include <mutex>

#include "core/environment.hpp"
#include "core/fail.hpp"
#include "core/plugins.hpp"
#include "core/shared_library.hpp"
#include "core/words.hpp"

namespace inferry {
namespace {

namespace fs = std::filesystem;

constexpr std::string_view kPluginPrefix = "libinferry_engine_";
constexpr std::array<std::string_view, 3> kPythonEngines = {"paddle", "torch", "mindspore"};

struct Registry {
  /// Never destroyed: engines may outlive static destructors.
  static Registry& instance() {
    static auto* const registry = new Registry;
    return *registry;
  }

  std::mutex mutex;
  std::map<std::string, std::shared_ptr<Engine>> engines;
  std::map<std::string, fs::path> libraries;
};

/// Plug-in files by engine name.
std::map<std::string, fs::path> find_plugins() {
  std::map<std::string, fs::path> plugins;
  for (const fs::path& folder : plugin_folders()) {
    std::error_code unreadable;
    for (const auto& entry : fs::directory_iterator(folder, unreadable)) {
      const std::string stem = entry.path().stem();
      if (stem.starts_with(kPluginPrefix) && entry.path().extension() == ".so")
        plugins.emplace(stem.substr(kPluginPrefix.size()), entry.path());
    }
  }
  return plugins;
}

/// TensorRT is reached through ONNX Runtime.
std::string library_name(const std::string& engine) {
  return engine == "tensorrt" ? "onnxruntime" : engine;
}

std::shared_ptr<Engine> load_plugin(const std::string& name, const fs::path& file,
                                    const fs::path& library) {
  const SharedLibrary plugin(file, ErrorCode::engine_unavailable,
                             "cannot load the plug-in of engine " + name);
  INFERRY_IMPORT(plugin, inferry_engine_interface_version);
  if (const int version = inferry_engine_interface_version(); version != kEngineInterfaceVersion) {
    fail(ErrorCode::engine_unavailable,
         "{} was built for version {} of the engine interface, and this Inferry has version {}; "
         "rebuild it",
         file.string(), version, kEngineInterfaceVersion);
  }
  std::string variable = "INFERRY_" + library_name(name) + "_LIBRARY";
  for (char& letter : variable)
    letter = static_cast<char>(std::toupper(static_cast<unsigned char>(letter)));
  const std::string chosen = environment_value(variable.c_str());
  INFERRY_IMPORT(plugin, inferry_create_engine);
  return std::shared_ptr<Engine>(
      inferry_create_engine(chosen.empty() ? library.c_str() : chosen.c_str()));
}

}  // namespace

Network::~Network() = default;
Engine::~Engine() = default;

std::vector<std::string> known_engines() {
  std::vector<std::string> names;
  for (const auto& [name, file] : find_plugins()) names.push_back(name);
  Registry& registry = Registry::instance();
  const std::scoped_lock lock(registry.mutex);
  for (const auto& [name, engine] : registry.engines) {
    if (std::ranges::count(names, name) == 0) names.push_back(name);
  }
  return names;
}

std::shared_ptr<Engine> find_engine(const std::string& name) {
  {
    Registry& registry = Registry::instance();
    const std::scoped_lock lock(registry.mutex);
    if (const auto found = registry.engines.find(name); found != registry.engines.end())
      return found->second;
    const auto plugins = find_plugins();
    if (const auto found = plugins.find(name); found != plugins.end()) {
      const auto engine = load_plugin(name, found->second, registry.libraries[library_name(name)]);
      return registry.engines.emplace(name, engine).first->second;
    }
  }
  if (std::ranges::count(kPythonEngines, name) > 0) {
    fail(ErrorCode::engine_unavailable, "engine {0} runs in Python: pip install 'inferry[{0}]'",
         name);
  }
  const auto names = known_engines();
  std::vector<std::string_view> valid(names.begin(), names.end());
  valid.emplace_back("auto");
  throw Error(ErrorCode::invalid_argument, unknown_word("engine", name, valid));
}

std::vector<std::string> engines() {
  std::vector<std::string> names = known_engines();
  std::erase_if(names, [](const std::string& name) {
    try {
      find_engine(name)->check_available();
      return false;
    } catch (const Error&) {
      return true;
    }
  });
  return names;
}

void register_engine(const std::string& name, std::shared_ptr<Engine> engine) {
  if (name == "auto" || find_plugins().contains(name))
    fail(ErrorCode::invalid_argument, "the engine name '{}' is taken", name);
  Registry& registry = Registry::instance();
  const std::scoped_lock lock(registry.mutex);
  // The old engine leaves in `engine`, after the lock: its destructor may wait for Python.
  registry.engines[name].swap(engine);
  if (!registry.engines[name]) registry.engines.erase(name);
}

void set_engine_library(const std::string& name, const fs::path& library) {
  Registry& registry = Registry::instance();
  const std::scoped_lock lock(registry.mutex);
  registry.libraries[name] = library;
}

}  // namespace inferry
