#include "serve/descriptions.hpp"

#include <nlohmann/json.hpp>

#include "inferry/system.hpp"
#include "serve/wire_tensors.hpp"

namespace inferry::serve {
namespace {

using Json = nlohmann::ordered_json;

template <class Range, class Describe>
Json list_of(const Range& items, const Describe& describe) {
  Json list = Json::array();
  for (const auto& item : items) list.push_back(describe(item));
  return list;
}

std::string platform_of(const ServedModel& model) {
  const Session& session = model.executor().session();
  return session.engine() + "_" + session.source().format;
}

Shape shape_of(const Port& port) { return port.shape.value_or(Shape{-1}); }
DType dtype_of_port(const Port& port) { return port.dtype.value_or(DType::float32); }

Json metadata(const ServedModel& model, const Repository& repository) {
  const auto tensor = [](const Port& port) -> Json {
    return {{"name", port.name},
            {"datatype", wire_name(dtype_of_port(port))},
            {"shape", shape_of(port)}};
  };
  return {{"name", model.name},
          {"versions", list_of(repository.serving(model.name),
                               [](const ModelHandle& each) { return each->version; })},
          {"platform", platform_of(model)},
          {"inputs", list_of(model.signature.inputs, tensor)},
          {"outputs", list_of(model.signature.outputs, tensor)}};
}

Json config(const ServedModel& model) {
  const Signature& signature = model.signature;
  const auto output = [&](const Port& port) -> Json {
    Shape dims = shape_of(port);
    if (signature.has_batch && port.shape && !dims.empty()) dims.erase(dims.begin());
    const DType dtype = dtype_of_port(port);
    return {
        {"name", port.name},
        {"data_type", formatted("TYPE_{}", dtype == DType::bytes ? "STRING" : wire_name(dtype))},
        {"dims", dims}};
  };
  const auto input = [&](const Port& port) {
    Json json = output(port);
    json["format"] = "FORMAT_NONE";
    if (model.model && model.takes_tensors && &port == &signature.inputs[model.picture_input])
      json["format"] =
          model.model->spec().input.layout == Layout::nchw ? "FORMAT_NCHW" : "FORMAT_NHWC";
    json["is_shape_tensor"] = json["optional"] = false;
    json["allow_ragged_batch"] = port.is_ragged;
    return json;
  };
  const Json instances = {{"count", model.executor().streams()},
                          {"kind", model.device.is_cpu() ? "KIND_CPU" : "KIND_GPU"}};
  Json json = {{"name", model.name},
               {"platform", platform_of(model)},
               {"backend", model.executor().session().engine()},
               {"max_batch_size",
                signature.has_batch ? model.config.max_batch.value_or(model.batch_size) : 0},
               {"input", list_of(signature.inputs, input)},
               {"output", list_of(signature.outputs, output)},
               {"instance_group", Json::array({instances})}};
  if (signature.merges) json["dynamic_batching"] = {{"max_queue_delay_microseconds", 0}};
  return json;
}

Json statistics(const ModelHandle& model) {
  const auto duration = [](const Durations& each) -> Json {
    return {{"count", each.count}, {"ns", each.sum.count()}};
  };
  const Tally tally = model->statistics.tally();
  int64_t runs = 0;
  const Json batches = list_of(model->batches(), [&](const auto& entry) -> Json {
    const auto& [rows, batch] = entry;
    runs += batch.runs;
    const Json unmeasured = duration({.count = batch.runs});
    return {{"batch_size", rows},
            {"compute_input", unmeasured},
            {"compute_infer", duration({.count = batch.runs, .sum = batch.network})},
            {"compute_output", unmeasured}};
  });
  return {{"name", model->name},
          {"version", model->version},
          {"last_inference", tally.last_request.time_since_epoch() / std::chrono::milliseconds(1)},
          {"inference_count", tally.inferences},
          {"execution_count", runs},
          {"inference_stats",
           {{"success", duration(tally.success)},
            {"fail", duration(tally.failure)},
            {"queue", duration(tally.queue)},
            {"compute_input", duration(tally.preprocess)},
            {"compute_infer", duration(tally.network)},
            {"compute_output", duration(tally.postprocess)},
            {"cache_hit", duration({})},
            {"cache_miss", duration({})}}},
          {"batch_stats", batches}};
}

std::vector<ModelHandle> chosen_models(const Query& query, const Repository& repository) {
  if (query.model.empty()) return repository.serving();
  const ModelHandle named = repository.find(query.model, query.version);
  return query.version.empty() ? repository.serving(query.model) : std::vector{named};
}

Json index(const Query& query, const Repository& repository) {
  Json list = Json::array();
  for (const auto& [name, version, reason] : repository.index()) {
    if (query.only_ready && !reason.empty()) continue;
    Json& entry = list.emplace_back(Json{{"name", name}});
    if (!version.empty()) entry["version"] = version;
    entry["state"] = reason.empty() ? "READY" : "UNAVAILABLE";
    if (!reason.empty()) entry["reason"] = reason;
  }
  return list;
}

Json readiness(const ServedModel& model) {
  Json json = {{"name", model.name}, {"ready", true}};
  if (model.model) json["task"] = to_string(model.model->spec().task.value_or(Task::detect));
  return json;
}

Json server() {
  return {{"name", "inferry"},
          {"version", version()},
          {"extensions",
           {"binary_tensor_data", "classification", "model_configuration", "model_repository",
            "parameters", "statistics"}}};
}

Json model_names(const Repository& repository) {
  Json names = Json::array();
  for (const ModelHandle& model : repository.serving()) {
    if (names.empty() || names.back() != model->name) names.push_back(model->name);
  }
  return {{"models", names}};
}

Json as_json(const Query& query, const Repository& repository) {
  const auto model = [&] { return repository.find(query.model, query.version); };
  switch (query.operation) {
    case Operation::live: return {{"live", true}};
    case Operation::ready: return {{"ready", true}};
    case Operation::server: return server();
    case Operation::models: return model_names(repository);
    case Operation::model_ready: return readiness(*model());
    case Operation::metadata: return metadata(*model(), repository);
    case Operation::config: return config(*model());
    case Operation::statistics:
      return {{"model_stats", list_of(chosen_models(query, repository), statistics)}};
    case Operation::index: return index(query, repository);
    default: refuse(Status::internal, "this operation has no description");
  }
}

}  // namespace

std::string description(const Query& query, const Repository& repository) {
  return as_json(query, repository).dump(-1, ' ', false, Json::error_handler_t::replace);
}

}  // namespace inferry::serve
