#include "runtime/loading.hpp"

#include <algorithm>

#include "core/fail.hpp"
#include "core/file.hpp"
#include "core/thread_pool.hpp"
#include "core/words.hpp"
#include "runtime/engine_choice.hpp"
#include "runtime/model_files.hpp"
#include "runtime/onnx_outline.hpp"
#include "runtime/registry.hpp"

namespace inferry {
namespace {

bool reads(const Engine& engine, const std::string& format) {
  return std::ranges::count(engine.formats(), format) > 0;
}

/// Which of the sources the engine can take, as it is or after conversion.
const ModelSource* source_for(const Engine& engine, const std::vector<ModelSource>& sources) {
  auto found = std::ranges::find_if(
      sources, [&](const ModelSource& source) { return reads(engine, source.format); });
  if (found == sources.end() && reads(engine, "onnx"))
    found = std::ranges::find(sources, "json", &ModelSource::format);
  return found == sources.end() ? nullptr : &*found;
}

std::optional<OnnxOutline> outline_of(const ModelSource& source) {
  if (source.format != "onnx") return std::nullopt;
  return OnnxOutline(source.path.empty() ? source.bytes : map_file(source.path).bytes);
}

/// Engines lose some of the file's names, and ONNX Runtime confuses a scalar with an unknown rank.
void restore_from_file(std::vector<TensorInfo>& described, const std::vector<TensorInfo>& in_file) {
  if (described.size() != in_file.size()) return;
  for (size_t i = 0; i < described.size(); ++i) {
    described[i].name = in_file[i].name;
    auto& shape = described[i].shape;
    const auto& stated = in_file[i].shape;
    if (!shape) shape = stated;
    if (!shape || !stated || shape->size() != stated->size()) continue;
    for (size_t axis = 0; axis < shape->size(); ++axis) {
      if ((*shape)[axis].size == Dimension::kDynamic) (*shape)[axis].name = (*stated)[axis].name;
    }
  }
}

/// What the model fixes overrules what is expected. Empty if a dimension stays open.
std::optional<ShapeRange> bounded(ShapeRange range, const TensorInfo& input) {
  for (Shape* shape : {&range.least, &range.usual, &range.most}) {
    if (!input.shape || shape->size() != input.shape->size()) return std::nullopt;
    for (size_t axis = 0; axis < shape->size(); ++axis) {
      if (const int64_t size = (*input.shape)[axis].size; size != Dimension::kDynamic)
        (*shape)[axis] = size;
    }
    if (std::ranges::count(*shape, Dimension::kDynamic) > 0) return std::nullopt;
  }
  return range;
}

LoadOptions load_options(const SessionOptions& options, const std::optional<OnnxOutline>& outline) {
  LoadOptions load{.device = options.device,
                   .threads = thread_budget(options.threads),
                   .streams = options.streams,
                   .options = options.options};
  if (!outline || options.device.is_cpu()) return load;
  for (const TensorInfo& input : outline->inputs) {
    if (input.shape && std::ranges::count(*input.shape, Dimension::kDynamic, &Dimension::size) == 0)
      continue;
    load.ranges[input.name] =
        options.range_of ? bounded(options.range_of(input), input) : std::nullopt;
  }
  return load;
}

LoadedNetwork load_on(const std::string& name, const std::vector<ModelSource>& sources,
                      const SessionOptions& options) {
  LoadedNetwork loaded;
  loaded.engine_name = name;
  loaded.engine = find_engine(name);
  const ModelSource* source = source_for(*loaded.engine, sources);
  if (source == nullptr) {
    fail(ErrorCode::unsupported, "engine {} does not read the format '{}', only {}", name,
         sources[0].format, joined(loaded.engine->formats()));
  }
  loaded.engine->check_available();
  loaded.source = reads(*loaded.engine, source->format)
                      ? *source
                      : ModelSource{.path = paddle_as_onnx(source->path), .format = "onnx"};
  const auto outline = outline_of(loaded.source);
  try {
    loaded.network = loaded.engine->load(loaded.source, load_options(options, outline));
  } catch (const Error&) {
    throw;
  } catch (const std::exception& error) {
    fail(ErrorCode::invalid_model,
         "engine {} cannot load it; it is damaged or uses something that the engine lacks: {}",
         name, trimmed(error.what()));
  }
  if (outline) {
    restore_from_file(loaded.network->inputs, outline->inputs);
    restore_from_file(loaded.network->outputs, outline->outputs);
  }
  return loaded;
}

LoadedNetwork load_on_best(const std::vector<ModelSource>& sources, const SessionOptions& options) {
  std::vector<Error> failures;
  std::vector<std::string> passed_over;
  for (const EngineChoice& candidate :
       engines_by_preference(outline_of(sources[0]), options.device)) {
    try {
      if (source_for(*find_engine(candidate.engine), sources) == nullptr) continue;
      LoadedNetwork loaded = load_on(candidate.engine, sources, options);
      loaded.reason = passed_over.empty() ? candidate.reason : joined(passed_over, "; ");
      return loaded;
    } catch (const Error& error) {
      const bool is_missing = error.code() == ErrorCode::engine_unavailable;
      passed_over.push_back(candidate.engine +
                            (is_missing ? " is not available" : " could not load this model"));
      failures.push_back(error);
    }
  }
  if (failures.empty())
    fail(ErrorCode::unsupported, "no engine here reads the format '{}'", sources[0].format);
  // A fault of the model says more than an engine that is missing.
  const auto telling = std::ranges::find_if(
      failures, [](const Error& error) { return error.code() != ErrorCode::engine_unavailable; });
  throw Error(telling != failures.end() ? *telling : failures.front());
}

}  // namespace

std::string model_digest(const ModelSource& source) {
  if (source.path.empty())
    return std::format("{:016x}",
                       std::hash<std::string_view>()(SharedBytes{source.bytes, {}}.text()));
  std::string digest = std::format("{:016x}", content_hash(source.path));
  if (const auto outline = outline_of(source)) {
    for (const std::string& name : outline->weight_files)
      digest += std::format("{:016x}", content_hash(source.path.parent_path() / name));
  }
  return digest;
}

LoadedNetwork load_network(const ModelSource& model, const SessionOptions& options) {
  const int threads = thread_budget(options.threads);
  if (options.streams < 1 || options.streams > threads) {
    fail(ErrorCode::invalid_argument, "streams must be 1 to the {} threads, got {}", threads,
         options.streams);
  }
  const bool is_auto = options.engine == "auto";
  if (is_auto && !options.options.empty())
    fail(ErrorCode::invalid_argument, "engine options need a named engine, not auto");
  if (!is_auto) find_engine(options.engine);
  return about(model.path.empty() ? "the model in memory" : model.path.native(), [&] {
    const auto sources = network_sources(model);
    if (is_auto) return load_on_best(sources, options);
    LoadedNetwork loaded = load_on(options.engine, sources, options);
    loaded.reason = "it was asked for";
    return loaded;
  });
}

}  // namespace inferry
