#include "serve/models/served_model.hpp"

#include "core/fail.hpp"
#include "serve/models/collators.hpp"

namespace inferry::serve {
namespace {

namespace fs = std::filesystem;

constexpr int kDefaultBatch = 8;

bool has_task(const std::optional<ModelSpec>& spec) {
  return spec && (spec->task || !spec->parts.all().empty());
}

/// A version's own config comes before one that all versions share.
std::optional<ModelSpec> spec_of(const ServedModel::Origin& origin, const fs::path& network) {
  if (exists(origin.files / "model.py") && exists(origin.model / "config.pbtxt"))
    fail(ErrorCode::unsupported,
         "it is a model for the Python backend, which Inferry does not run");
  auto spec = find_spec(network);
  if (!spec && origin.files != origin.model && exists(origin.model / "inferry.yaml")) {
    spec = read_spec(origin.model);
    const fs::path named = network / spec->model.filename();
    spec->model = is_regular_file(named) ? named : network;
  }
  return spec;
}

std::vector<std::string> labels_in(const fs::path& folder, const std::string& file) {
  return parse_spec("labels: " + json_string(file), folder / "inferry.yaml").labels;
}

/// Ones, since a network may divide by an input. Each free dimension is 1.
std::vector<Tensor> stand_ins(const Session& session) {
  std::vector<Tensor> tensors;
  for (const TensorInfo& input : session.inputs()) {
    Shape shape;
    for (const Dimension& dimension : input.shape.value_or(std::vector<Dimension>(1)))
      shape.push_back(std::max<int64_t>(dimension.size, 1));
    tensors.push_back(Tensor::zeros(shape, input.dtype.value_or(DType::float32)));
    uint8_t one = 1;
    if (input.dtype != DType::bytes)
      tensors.back().copy_from(
          Tensor::borrow(&one, shape, DType::uint8, {.strides = Shape(shape.size(), 0)}));
  }
  return tensors;
}

}  // namespace

ServedModel::ServedModel(const Origin& origin, Config settings, const ServerOptions& options)
    : name(origin.name), version(std::to_string(origin.version)), config(std::move(settings)) {
  const fs::path network = config.file.empty() ? origin.files : origin.files / config.file;
  const auto spec = spec_of(origin, network);
  const int usual_batch =
      spec && spec->runtime.batch_size > 0 ? spec->runtime.batch_size : kDefaultBatch;
  const bool is_alone = config.max_batch && !config.merges;
  batch_size =
      is_alone ? 1
               : std::max(config.max_batch.value_or(options.batch_size.value_or(usual_batch)), 1);
  ModelOptions own = options.model;
  own.batch_size = batch_size;
  own.device = device = config.device.value_or(own.device);
  own.limits.max_pixels = options.limits.pixels;
  if (config.instances > 0) own.streams = config.instances;

  if (has_task(spec)) {
    model.emplace(*spec, own);
  } else {
    bare_ = std::make_unique<Executor>(
        ModelSource{.path = spec ? spec->model : network},
        SessionOptions{.engine = own.engine,
                       .device = own.device,
                       .threads = own.threads,
                       .options = own.options},
        ExecutorOptions{.max_batch = batch_size, .streams = own.streams});
  }
  describe(origin, spec, options);
  max_under_way = config.max_waiting > 0 ? config.max_waiting + static_cast<int>(executor().width())
                                         : options.limits.queued;
  warm_up();
  warming_ = executor().batches();
}

void ServedModel::describe(const Origin& origin, const std::optional<ModelSpec>& spec,
                           const ServerOptions& options) {
  takes_tensors = !spec || spec->parts.all().empty();
  if (!takes_tensors) {
    signature.inputs = {{std::string(kPictureInput), DType::bytes, Shape{-1}}};
    signature.outputs = {{std::string(kResultOutput), DType::bytes, Shape{-1}}};
    return;
  }
  const Session& session = executor().session();
  // Some detectors list the objects of all pictures together.
  signature = Signature(session, config, options, model && model->spec().task != Task::detect);
  collator = make_collator(session, signature, config);
  for (Port& output : signature.outputs) {
    const auto written = config.outputs.find(output.name);
    if (written != config.outputs.end() && !written->second.label_file.empty()) {
      output.labels = labels_in(origin.model, written->second.label_file);
    } else if (spec) {
      output.labels = model ? model->labels() : spec->labels;
    }
  }
  if (!spec || signature.inputs.empty()) return;
  const auto pixels = std::ranges::find_if(
      signature.inputs, [](const Port& input) { return input.shape && input.shape->size() == 4; });
  picture_input = pixels == signature.inputs.end() ? 0 : pixels - signature.inputs.begin();
  const DType dtype = signature.inputs[picture_input].dtype.value_or(DType::float32);
  preprocess.emplace(spec->preprocess,
                     TensorFormat{spec->input.dtype.value_or(dtype), spec->input.layout},
                     PreprocessOptions{.threads = 1,
                                       .decode = options.model.decode,
                                       .limits = {.max_pixels = options.limits.pixels}});
}

void ServedModel::warm_up() const {
  executor().load_streams();
  try {
    if (!model) {
      executor().session().run_in_order(stand_ins(executor().session()));
      return;
    }
    const Picture blank(Tensor::zeros({256, 256, 3}, DType::uint8));
    (*model)(blank);
    (*model)(std::vector(std::max<size_t>(executor().streams(), 2), blank));
  } catch (const Error& error) {
    // Made-up input need not suit a network, but a picture that passed the steps must.
    if (model && Refusal(error).status == Status::internal) throw;
  }
}

std::map<int64_t, BatchCount> ServedModel::batches() const {
  auto counts = executor().batches();
  for (const auto& [rows, before] : warming_) {
    counts[rows].network -= before.network;
    counts[rows].runs -= before.runs;
    if (counts[rows].runs == 0) counts.erase(rows);
  }
  return counts;
}

}  // namespace inferry::serve
