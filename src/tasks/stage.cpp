#include "tasks/stage.hpp"

#include <algorithm>

#include "core/words.hpp"
#include "runtime/batching.hpp"
#include "tasks/runs.hpp"

namespace inferry {
namespace {

std::string output_name(const Session& session, size_t index) {
  return index < session.outputs().size() ? session.outputs()[index].name
                                          : std::format("output_{}", index);
}

/// The shapes for one picture, if the network states them all.
std::optional<std::vector<OutputShape>> declared_outputs(const Session& session) {
  const int64_t rows = fixed_batch_size(session);
  std::vector<OutputShape> outputs;
  for (const TensorInfo& info : session.outputs()) {
    if (!info.shape || !info.dtype) return std::nullopt;
    Shape shape(info.shape->size());
    std::ranges::transform(*info.shape, shape.begin(), &Dimension::size);
    if (!shape.empty() && (shape[0] == Dimension::kDynamic || shape[0] == rows)) shape[0] = 1;
    if (std::ranges::count(shape, Dimension::kDynamic) > 0) return std::nullopt;
    outputs.push_back({info.name, shape, *info.dtype});
  }
  return outputs.empty() ? std::nullopt : std::optional(outputs);
}

std::vector<OutputShape> tried_outputs(const Session& session, const Feed& feed) {
  const int64_t rows = std::max<int64_t>(fixed_batch_size(session), 1);
  std::vector<OutputShape> outputs;
  for (const Tensor& output : session.run_in_order(feed.blanks(rows))) {
    Shape shape = output.shape();
    if (!shape.empty() && shape[0] == rows) shape[0] = 1;
    outputs.push_back({output_name(session, outputs.size()), shape, output.dtype()});
  }
  if (outputs.empty()) fail(ErrorCode::invalid_model, "the network gave no output");
  return outputs;
}

std::unique_ptr<Head> make_head(const HeadContext& context) {
  switch (*context.spec.task) {
    case Task::classify: return make_classifier(context);
    case Task::detect: return make_detector(context);
    case Task::segment: return make_segmenter(context);
    case Task::dense: return make_dense(context);
    case Task::embed: return make_embedder(context);
    case Task::ocr: break;
  }
  return context.spec.postprocess.head == ModelSpec::Head::ctc ? make_text_recognizer(context)
                                                               : make_text_finder(context);
}

std::unique_ptr<Head> checked_head(const ModelSpec& spec, const Session& session,
                                   const Feed& feed) {
  auto declared = declared_outputs(session);
  const HeadContext context{
      .spec = spec,
      .outputs = declared ? *std::move(declared) : tried_outputs(session, feed),
      .input = feed.trial().output,
      .knows_scale = feed.gives_scale()};
  try {
    return make_head(context);
  } catch (const Error& error) {
    std::vector<std::string> shapes;
    shapes.reserve(context.outputs.size());
    for (const OutputShape& output : context.outputs)
      shapes.push_back(output.name + " " + to_string(output.shape));
    fail(error.code(), "{}; its outputs are {}", error.what(), joined(shapes));
  }
}

/// Hands the outputs over as they are, to the user's postprocessor if there is one.
class RawHead final : public Head {
 public:
  RawHead(const ModelSpec& spec, Session session, Postprocessor postprocess)
      : session_(std::move(session)), postprocess_(std::move(postprocess)) {
    labels = Labels(spec);
  }

  // Nothing says that the outputs have a row for each picture. A fixed batch is taken at its word.
  bool can_batch() const override { return fixed_batch_size(session_) > 1; }

  void decode(std::span<const Tensor> outputs, const Mapping& mapping,
              const Selection& /*selection*/, Result& result) const override {
    TensorMap named;
    for (size_t i = 0; i < outputs.size(); ++i) named.emplace(output_name(session_, i), outputs[i]);
    if (!postprocess_) {
      result.outputs = std::move(named);
      result.mapping = mapping;
      return;
    }
    const std::optional<Task> task = result.task;
    result = postprocess_(named, mapping);
    if (!result.task) result.task = task;
    if (result.mask && result.segments.empty()) {
      for (auto& [id, mask] : masks_by_id(*result.mask))
        result.segments.push_back({id, labels[id], std::move(mask)});
    }
    for (ClassScore& entry : result.classes) name(entry);
    for (Object& object : result.objects) name(object);
  }

 private:
  void name(auto& entry) const {
    if (entry.label.empty()) entry.label = labels[entry.id];
  }

  Session session_;
  Postprocessor postprocess_;
};

}  // namespace

Stage::Stage(const ModelSpec& spec, const Executor& executor, size_t network,
             const ModelOptions& options)
    : network_(network),
      task_(options.raw ? std::nullopt : spec.task),
      feed_(spec, executor.session(network),
            {.decode = options.decode,
             .limits = options.limits,
             .device = executor.session(network).device()}),
      head_(options.raw || options.postprocess
                ? std::make_unique<RawHead>(spec, executor.session(network),
                                            options.raw ? nullptr : options.postprocess)
                : checked_head(spec, executor.session(network), feed_)) {}

Result Stage::answer(std::span<const Tensor> outputs, const Mapping& mapping,
                     const Selection& selection, const Reduction::Decoder& reduced) const {
  Result result;
  result.task = task_;
  reduced ? reduced(outputs, result) : head_->decode(outputs, mapping, selection, result);
  result.width = mapping.original.width;
  result.height = mapping.original.height;
  return result;
}

}  // namespace inferry
