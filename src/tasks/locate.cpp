#include <algorithm>

#include "core/fail.hpp"
#include "core/file.hpp"
#include "inferry/model.hpp"
#include "inferry/system.hpp"
#include "runtime/model_files.hpp"

namespace inferry {
namespace {

bool is_name_part(std::string_view part) {
  const auto is_allowed = [](unsigned char letter) {
    return std::isalnum(letter) != 0 || letter == '_' || letter == '-' || letter == '.';
  };
  return !part.empty() && !part.starts_with('.') && std::ranges::all_of(part, is_allowed);
}

/// "models/net.onnx" is a path with a typing mistake, and must not be sent to the hub.
bool looks_like_path(const std::filesystem::path& name) {
  const std::string format = format_of(name);
  return is_network_format(format) || format == "yaml" || format == "yml";
}

}  // namespace

std::optional<std::filesystem::path> hub_folder(std::string_view name) {
  const size_t slash = name.find('/');
  if (slash == std::string_view::npos || !is_name_part(name.substr(0, slash)) ||
      !is_name_part(name.substr(slash + 1)) || looks_like_path(name)) {
    return std::nullopt;
  }
  return cache_folder() / "models" / name;
}

std::filesystem::path locate_model(const std::filesystem::path& name) {
  if (is_file(name) || is_folder(name)) return name;
  const auto folder = hub_folder(name.native());
  if (!folder) fail(ErrorCode::not_found, "{}: no such file or folder", name.native());
  if (!is_folder(*folder)) {
    fail(ErrorCode::not_found,
         "{0}: no such file or folder; if it is a Hugging Face model, fetch it with `inferry pull "
         "{0}`",
         name.native());
  }
  return *folder;
}

}  // namespace inferry
