#include "core/plugins.hpp"

#include <mutex>
#include <ranges>

#include "core/driver.hpp"
#include "core/environment.hpp"
#include "core/fail.hpp"
#include "core/file.hpp"
#include "core/shared_library.hpp"

namespace inferry {
namespace {

namespace fs = std::filesystem;

struct LibraryFolders {
  static LibraryFolders& instance() {
    static auto* const folders = new LibraryFolders;
    return *folders;
  }

  std::mutex mutex;
  std::vector<fs::path> all;
};

std::optional<fs::path> first_with(const std::vector<fs::path>& folders, const std::string& name) {
  for (const fs::path& folder : folders) {
    if (is_file(folder / name)) return folder / name;
  }
  return std::nullopt;
}

SharedLibrary cuda_plugin() {
  const auto file = first_with(plugin_folders(), "libinferry_cuda.so");
  if (!file) {
    fail(ErrorCode::engine_unavailable,
         "this Inferry was built without its CUDA plug-in, libinferry_cuda.so");
  }
  SharedLibrary plugin(*file, ErrorCode::engine_unavailable, "cannot load the CUDA plug-in");
  INFERRY_IMPORT(plugin, inferry_driver_interface_version);
  if (inferry_driver_interface_version() != kDriverInterfaceVersion)
    fail(ErrorCode::engine_unavailable, "{} is of another version of Inferry", file->native());
  return plugin;
}

int count_gpus(const SharedLibrary& plugin) {
  INFERRY_IMPORT(plugin, inferry_count_gpus);
  return inferry_count_gpus();
}

}  // namespace

std::vector<fs::path> plugin_folders() {
  std::vector<fs::path> folders;
  const std::string extra = environment_value("INFERRY_PLUGIN_PATH");
  for (const auto folder : std::views::split(extra, ':')) {
    if (!folder.empty()) folders.emplace_back(folder.begin(), folder.end());
  }
  folders.push_back(library_folder());
  return folders;
}

std::unique_ptr<Driver> open_driver(Device device) {
  return about("cannot use " + to_string(device), [&] {
    const SharedLibrary plugin = cuda_plugin();
    if (const int count = count_gpus(plugin); device.index < 0 || device.index >= count)
      fail(ErrorCode::engine_unavailable, "the last GPU here is cuda:{}", count - 1);
    INFERRY_IMPORT(plugin, inferry_open_gpu);
    return std::unique_ptr<Driver>(inferry_open_gpu(device.index));
  });
}

std::vector<Device> gpus() {
  std::vector<Device> all;
  try {
    all.resize(count_gpus(cuda_plugin()), {.kind = Device::Kind::cuda});
  } catch (const Error&) {
    return {};
  }
  for (size_t i = 0; i < all.size(); ++i) all[i].index = static_cast<int>(i);
  return all;
}

void add_library_folder(const fs::path& folder) {
  const std::scoped_lock lock(LibraryFolders::instance().mutex);
  LibraryFolders::instance().all.push_back(folder);
}

std::string find_library(const std::string& name) {
  const std::scoped_lock lock(LibraryFolders::instance().mutex);
  return first_with(LibraryFolders::instance().all, name).value_or(name);
}

}  // namespace inferry
