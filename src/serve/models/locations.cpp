#include "serve/models/locations.hpp"

#include <sys/stat.h>

#include "core/fail.hpp"
#include "serve/text.hpp"

namespace inferry::serve {
namespace {

namespace fs = std::filesystem;

bool is_hidden(const fs::path& path) { return path.filename().native().starts_with('.'); }

std::vector<fs::path> folders_in(const fs::path& folder) {
  std::vector<fs::path> folders;
  for (const auto& entry : fs::directory_iterator(folder)) {
    if (std::error_code gone; entry.is_directory(gone) && !is_hidden(entry))
      folders.push_back(entry);
  }
  return folders;
}

std::optional<int64_t> version_number(const fs::path& folder) {
  const auto number = parse_number<int64_t>(folder.filename().native());
  return number && *number >= 0 && std::to_string(*number) == folder.filename() ? number
                                                                                : std::nullopt;
}

bool has_numbered_folders(const fs::path& folder) {
  return std::ranges::any_of(
      folders_in(folder), [](const fs::path& child) { return version_number(child).has_value(); });
}

bool is_repository(const fs::path& path) {
  if (!is_directory(path) || exists(path / "config.pbtxt") || has_numbered_folders(path))
    return false;
  try {
    find_spec(path);
    return false;
  } catch (const Error& error) {
    return std::string_view(error.what()).find("holds no network") != std::string_view::npos;
  }
}

std::string name_of(const fs::path& path) {
  const fs::path whole = absolute(path).lexically_normal();
  if (!is_directory(whole)) return whole.stem();
  return (whole.has_filename() ? whole : whole.parent_path()).filename();
}

void add(Paths& models, const std::string& name, const fs::path& path) {
  const auto [entry, is_new] = models.emplace(as_utf8(name), path);
  if (is_new) return;
  fail(ErrorCode::invalid_argument, "{} and {} are both named '{}'; give one as NAME=PATH",
       entry->second.native(), path.native(), name);
}

size_t file_print(const fs::path& file) {
  struct stat status{};
  if (stat(file.c_str(), &status) != 0 || S_ISDIR(status.st_mode)) return 0;
  return std::hash<std::string>()(formatted("{} {} {} {} {}", file.native(), status.st_ino,
                                            status.st_size, status.st_mtim.tv_sec,
                                            status.st_mtim.tv_nsec));
}

}  // namespace

Locations::Locations(const std::vector<ServedPath>& given) {
  for (const auto& [written, name] : given) {
    const fs::path path = locate_model(written);
    if (name.find('/') != std::string::npos)
      fail(ErrorCode::invalid_argument, "a model's name has no '/', got '{}'", name);
    if (name.empty() && is_repository(path)) {
      repositories_.push_back(path);
    } else {
      add(models_, name.empty() ? name_of(path) : name, path);
    }
  }
}

Paths Locations::list() const {
  Paths models = models_;
  for (const fs::path& repository : repositories_) {
    for (const fs::path& folder : folders_in(repository)) add(models, folder.filename(), folder);
  }
  return models;
}

std::map<int64_t, fs::path, std::greater<>> versions_of(const fs::path& model) {
  std::map<int64_t, fs::path, std::greater<>> versions;
  for (const fs::path& folder : is_directory(model) ? folders_in(model) : std::vector<fs::path>()) {
    if (const auto number = version_number(folder)) versions.emplace(*number, folder);
  }
  if (versions.empty()) versions.emplace(1, model);
  return versions;
}

size_t fingerprint(const fs::path& model) {
  constexpr int kDeepest = 2;
  std::error_code gone;
  if (!is_directory(model, gone))
    return file_print(model) + file_print(model.parent_path() / "inferry.yaml");
  size_t sum = 0;
  for (fs::recursive_directory_iterator entry(
           model, fs::directory_options::follow_directory_symlink, gone);
       entry != end(entry); entry.increment(gone)) {
    if (entry.depth() == kDeepest || is_hidden(*entry)) entry.disable_recursion_pending();
    if (!is_hidden(*entry)) sum += file_print(*entry);
  }
  return sum;
}

}  // namespace inferry::serve
