#include "spec/inferry_yaml_writer.hpp"

#include <algorithm>
#include <format>
#include <nlohmann/json.hpp>

#include "core/file.hpp"
#include "core/words.hpp"
#include "runtime/model_files.hpp"
#include "spec/vocabulary.hpp"

namespace inferry {
namespace {

std::string yaml(bool value) { return value ? "true" : "false"; }
std::string yaml(int value) { return std::to_string(value); }
std::string yaml(double value) { return value == 1.0 / 255 ? "1/255" : std::format("{}", value); }
std::string yaml(Size size) { return std::format("[{}, {}]", size.height, size.width); }
std::string yaml(Rect box) {
  return std::format("[{}, {}, {}, {}]", box.left, box.top, box.right(), box.bottom());
}
std::string yaml(DType dtype) { return std::string(to_string(dtype)); }
std::string yaml(const std::string& text) { return yaml_text(text); }

template <class Enum>
  requires std::is_enum_v<Enum>
std::string yaml(Enum value) {
  return std::string(word_for(value));
}

template <class T>
std::string yaml(const std::vector<T>& values) {
  std::vector<std::string> items(values.size());
  std::ranges::transform(values, items.begin(), [](const T& value) { return yaml(value); });
  return std::is_same_v<T, double> && items.size() == 1 ? items[0] : "[" + joined(items) + "]";
}

template <class T>
std::string yaml(const std::optional<T>& value) {
  return value ? yaml(*value) : "";
}

/// The fields that differ from their defaults, and those that say whose arithmetic is used.
template <class Section>
std::string yaml_fields(Section section) {
  std::vector<std::string> defaults;
  Section unchanged{};
  for_each_field(unchanged, [&](std::string_view /*name*/, const auto& member) {
    defaults.push_back(yaml(member));
  });
  std::vector<std::string> fields;
  size_t index = 0;
  for_each_field(section, [&](std::string_view name, const auto& member) {
    const bool is_telling =
        std::is_constructible_v<Step, Section> &&
        (name == "filter" || name == "to" || (name == "like" && !std::is_same_v<Section, Color>));
    if (yaml(member) != defaults[index++] || is_telling)
      fields.push_back(std::format("{}: {}", name, yaml(member)));
  });
  return "{" + joined(fields) + "}";
}

}  // namespace

std::string yaml_text(const std::string& text) {
  const auto is_plain = [](unsigned char letter) {
    return std::isalnum(letter) != 0 || letter == '_' || letter == '.' || letter == '/';
  };
  if (!text.empty() && lowercase(text) != "null" && std::ranges::all_of(text, is_plain))
    return text;
  return nlohmann::json(text).dump(-1, ' ', false, nlohmann::json::error_handler_t::replace);
}

std::string yaml_step(const Step& step) {
  return std::format("  - {}: {}", kStepNames.at(step.index()),
                     std::visit([](const auto& own) { return yaml_fields(own); }, step));
}

std::string to_yaml(const ModelSpec& spec) {
  const auto relative = [&](const std::filesystem::path& path) {
    return yaml_text(path.lexically_proximate(spec.config.parent_path()));
  };
  std::string text = std::format("version: {}\n", kSpecVersion);
  const auto add = [&](std::string_view key, const std::string& value) {
    if (!value.empty() && value != "{}" && value != "[]" && value != ".")
      text += std::format("{}: {}\n", key, value);
  };
  add("task", yaml(spec.task));
  add("model", relative(spec.model));
  ModelSpec::Parts parts = spec.parts;
  for_each_field(parts, [&](std::string_view key, const std::filesystem::path& part) {
    const bool is_name = is_hub_name(part.native()) && !is_file(part) && !is_folder(part);
    if (!part.empty()) add(key, is_name ? yaml_text(part) : relative(part));
  });
  add("input", yaml_fields(InputSection{
                   .layout = spec.input.layout, .dtype = spec.input.dtype, .color = {}}));
  if (!spec.preprocess.empty()) text += "preprocess:\n";
  for (const Step& step : spec.preprocess) text += yaml_step(step) + "\n";
  add("postprocess", yaml_fields(spec.postprocess));
  add("runtime", yaml_fields(spec.runtime));
  add("labels", spec.labels_file.empty() ? yaml(spec.labels) : relative(spec.labels_file));
  return text;
}

}  // namespace inferry
