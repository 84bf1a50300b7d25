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

/// A network's file or folder, its config, and the same for each of its parts.
struct Inspected {
  std::optional<ModelSpec> spec;
  std::optional<Session> session;  // Empty if it has only parts.
  std::vector<Inspected> parts;
  std::string engine_reason{};
};

Inspected open_model(const std::filesystem::path& name, const ModelOptions& given,
                     const std::string& reason, bool is_part) {
  const std::filesystem::path path = locate_model(name);
  Inspected model{find_spec(path), {}, {}};
  const ModelSpec::Parts parts = model.spec && !is_part ? model.spec->parts : ModelSpec::Parts();
  const ModelOptions options = model.spec ? with_defaults(model.spec->runtime, given) : given;
  const std::string why = options.engine == given.engine ? reason : "the config names it";
  if (parts.detect.empty() && parts.recognize.empty()) {
    model.session.emplace(model.spec ? model.spec->model : path,
                          SessionOptions{.engine = options.engine,
                                         .device = options.device,
                                         .threads = options.threads,
                                         .options = options.options});
    model.engine_reason = why.empty() ? model.session->engine_reason() : why;
  }
  for (const auto& part : parts.all()) model.parts.push_back(open_model(part, options, why, true));
  return model;
}

Json to_json(const Inspected& model) {
  const auto& [spec, session, parts, engine_reason] = model;
  Json json = Json::object();
  if (session) {
    json = {{"model", session->source().path.native()},
            {"engine", session->engine()},
            {"engine_reason", engine_reason},
            {"inputs", to_json(session->inputs())},
            {"outputs", to_json(session->outputs())}};
  }
  json["task"] = spec && spec->task ? Json(to_string(*spec->task)) : Json();
  json["config"] = spec ? Json(spec->config.native()) : Json();
  json["inferry_yaml"] = spec ? Json(to_yaml(*spec)) : Json();
  for (const Inspected& part : parts) json["parts"].push_back(to_json(part));
  return json;
}

std::string readable(Inspected model, bool is_part) {
  auto& [spec, session, parts, engine_reason] = model;
  std::string text;
  for (Inspected& part : parts) text += readable(std::move(part), true) + "\n";
  const auto add = [&](std::string_view name, const std::string& value) {
    text += std::format("{:8}{}\n", name, printable(value));
  };
  if (session) {
    add("model", session->source().path);
    add("engine", std::format("{}, because {}", session->engine(), engine_reason));
    for (const TensorInfo& input : session->inputs())
      add("input", input.name + ": " + type_string(input));
    for (const TensorInfo& output : session->outputs())
      add("output", output.name + ": " + type_string(output));
  }
  if (spec || !is_part)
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
  const Inspected found = open_model(model, options, "", false);
  print(as_json ? to_json(found).dump(-1, ' ', false, Json::error_handler_t::replace) + "\n"
                : readable(found, false));
  return true;
}

}  // namespace inferry::cli
