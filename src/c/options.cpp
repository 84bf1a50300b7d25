#include "c/options.hpp"

#include "spec/node.hpp"

namespace inferry::c {
namespace {

using Keys = std::vector<std::string_view>;

const Keys kFilterKeys = {"top_k", "score", "iou", "classes", "max_objects"};
const Keys kSessionKeys = {"engine", "device", "threads", "options"};

Node object_with(const char* json, const Keys& keys) {
  Node root = parse_json(json == nullptr ? "{}" : json);
  root.allow_only(keys);
  return root;
}

Filters filters_in(const Node& root) {
  Filters filters;
  if (root["top_k"]) filters.top_k = root["top_k"].integer();
  if (root["score"]) filters.score = root["score"].number();
  if (root["iou"]) filters.iou = root["iou"].number();
  if (root["max_objects"]) filters.max_objects = root["max_objects"].integer();
  for (const Node& name : root["classes"].items()) filters.classes.push_back(name.text());
  return filters;
}

template <class Options>
Options engine_in(const Node& root) {
  Options options;
  options.engine = root["engine"].text_or(options.engine);
  if (root["device"]) options.device = parse_device(root["device"].text());
  options.threads = root["threads"].integer_or(options.threads);
  for (const Node& entry : root["options"].entries()) options.options[entry.key] = entry.text();
  return options;
}

}  // namespace

Filters read_filters(const char* json) { return filters_in(object_with(json, kFilterKeys)); }

SessionOptions read_session_options(const char* json) {
  return engine_in<SessionOptions>(object_with(json, kSessionKeys));
}

ModelOptions read_model_options(const char* json) {
  Keys keys = {"batch_size", "decode", "task", "normalize", "raw"};
  for (const Keys& more : {kFilterKeys, kSessionKeys})
    keys.insert(keys.end(), more.begin(), more.end());
  const Node root = object_with(json, keys);
  auto options = engine_in<ModelOptions>(root);
  options.filters = filters_in(root);
  if (root["batch_size"]) options.batch_size = root["batch_size"].integer();
  if (root["decode"]) options.decode = parse_decode(root["decode"].text());
  if (root["task"]) options.task = parse_task(root["task"].text());
  if (root["normalize"]) options.normalize = root["normalize"].boolean();
  options.raw = root["raw"].boolean_or(false);
  return options;
}

}  // namespace inferry::c
