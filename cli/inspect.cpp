#include <format>
#include <nlohmann/json.hpp>
#include <ranges>

#include "commands.hpp"
#include "terminal.hpp"

namespace inferry::cli {
namespace {

using Json = nlohmann::ordered_json;

constexpr size_t kMaxLabelsShown = 20;

Json to_json(const std::vector<TensorInfo>& all) {
  Json list = Json::array();
  for (const TensorInfo& info : all) {
    Json shape = info.shape ? Json::array() : Json();
    for (const auto& [size, name] : info.shape.value_or(std::vector<Dimension>())) {
      shape.push_back(size != Dimension::kDynamic ? Json(size)
                                                  : (name.empty() ? Json() : Json(name)));
    }
    list.push_back({{"name", info.name},
                    {"dtype", info.dtype ? Json(to_string(*info.dtype)) : Json()},
                    {"shape", shape}});
  }
  return list;
}

std::string as_json_line(const Session& session, const std::optional<ModelSpec>& spec) {
  const Json json = {{"model", session.source().path.native()},
                     {"engine", session.engine()},
                     {"engine_reason", session.engine_reason()},
                     {"inputs", to_json(session.inputs())},
                     {"outputs", to_json(session.outputs())},
                     {"task", spec && spec->task ? Json(to_string(*spec->task)) : Json()},
                     {"config", spec ? Json(spec->config.native()) : Json()},
                     {"inferry_yaml", spec ? Json(to_yaml(*spec)) : Json()}};
  return json.dump(-1, ' ', false, Json::error_handler_t::replace) + "\n";
}

std::string readable(const Session& session, std::optional<ModelSpec> spec) {
  std::string text;
  const auto add = [&](std::string_view name, const std::string& value) {
    text += std::format("{:8}{}\n", name, printable(value));
  };
  add("model", session.source().path);
  add("engine", std::format("{}, because {}", session.engine(), session.engine_reason()));
  for (const TensorInfo& input : session.inputs())
    add("input", input.name + ": " + type_string(input));
  for (const TensorInfo& output : session.outputs())
    add("output", output.name + ": " + type_string(output));
  add("config", spec ? spec->config.native() : "none; `inferry init` drafts one");
  if (!spec) return text;

  std::string left_out;
  if (spec->labels_file.empty() && spec->labels.size() > kMaxLabelsShown) {
    left_out =
        std::format("# {} labels are left out here; --json has them.\n", spec->labels.size());
    spec->labels.clear();
  }
  const std::string yaml = "\n" + to_yaml(*spec) + left_out;
  for (const auto line :
       std::views::split(std::string_view(yaml).substr(0, yaml.size() - 1), '\n')) {
    text += printable({line.begin(), line.end()}) + "\n";
  }
  return text;
}

}  // namespace

bool inspect(const std::filesystem::path& model, const ModelOptions& options, bool as_json) {
  const std::filesystem::path path = locate_model(model);
  const auto spec = find_spec(path);
  const Session session(spec ? spec->model : path, {.engine = options.engine,
                                                    .device = options.device,
                                                    .threads = options.threads,
                                                    .options = options.options});
  print(as_json ? as_json_line(session, spec) : readable(session, spec));
  return true;
}

}  // namespace inferry::cli
