#include "runtime/model_files.hpp"

#include <algorithm>

#include "core/fail.hpp"
#include "core/file.hpp"
#include "core/words.hpp"

namespace inferry {
namespace {

namespace fs = std::filesystem;

constexpr std::array<std::string_view, 9> kFormats = {
    "onnx", "ort", "xml", "pdmodel", "json", "pt2", "torchscript", "pt", "mindir"};

/// Configs and annotations share these extensions, but have no weights beside them.
bool has_weights(fs::path file, std::string_view format) {
  if (format != "xml" && format != "json") return true;
  return is_file(file.replace_extension(format == "xml" ? ".bin" : ".pdiparams"));
}

std::optional<fs::path> find_in_folder(const fs::path& folder, std::string_view format) {
  std::vector<std::string> names;
  std::error_code unreadable;
  for (const auto& entry : fs::directory_iterator(folder, unreadable)) {
    const fs::path& file = entry.path();
    if (format_of(file) != format || !is_file(file) || file.filename().native().starts_with('.') ||
        !has_weights(file, format))
      continue;
    if (file.stem() == "model" || file.stem() == "inference") return file;
    names.push_back(file.filename());
  }
  if (names.empty()) return std::nullopt;
  if (names.size() == 1) return folder / names[0];
  std::ranges::sort(names);
  fail(ErrorCode::invalid_model,
       "it holds several networks ({}); name one, or set `model` in an inferry.yaml",
       joined(names));
}

std::vector<ModelSource> folder_sources(const fs::path& folder) {
  std::vector<ModelSource> sources;
  for (const std::string_view format : kFormats) {
    auto file = find_in_folder(folder, format);
    if (!file && format == "onnx") file = find_in_folder(folder / "onnx", format);
    if (file) sources.push_back({.path = *file, .format = std::string(format)});
    // Checkpoints often lie beside an exported network, and are not forms of it.
    if (!sources.empty() && format == "torchscript") break;
  }
  if (sources.empty())
    fail(ErrorCode::not_found, "the folder holds no network (.{})", joined(kFormats, ", ."));
  return sources;
}

}  // namespace

std::string format_of(const fs::path& file) {
  const std::string extension = file.extension();
  return extension.empty() ? "" : lowercase(extension.substr(1));
}

bool is_network_format(std::string_view format) { return std::ranges::count(kFormats, format) > 0; }

std::vector<ModelSource> network_sources(const ModelSource& model) {
  if (!model.path.empty() && is_folder(model.path)) return folder_sources(model.path);
  ModelSource source = model;
  if (source.format.empty()) source.format = format_of(source.path);
  if (source.format.empty()) source.format = "onnx";
  if (source.format != "object" &&
      (source.path.empty() ? source.bytes.empty() : map_file(source.path).bytes.empty())) {
    fail(ErrorCode::invalid_model, "the model is empty");
  }
  return {source};
}

bool is_hub_name(std::string_view name) {
  const auto is_part = [](std::string_view part) {
    const auto is_allowed = [](unsigned char letter) {
      return std::isalnum(letter) != 0 || letter == '_' || letter == '-' || letter == '.';
    };
    return !part.empty() && !part.starts_with('.') && std::ranges::all_of(part, is_allowed);
  };
  const size_t slash = name.find('/');
  const std::string format = format_of(name);
  return slash != std::string_view::npos && is_part(name.substr(0, slash)) &&
         is_part(name.substr(slash + 1)) && !is_network_format(format) && format != "yaml" &&
         format != "yml";
}

}  // namespace inferry
