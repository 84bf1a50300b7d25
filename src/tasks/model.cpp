#include "core/fail.hpp"
#include "runtime/converters.hpp"
#include "tasks/model_state.hpp"

namespace inferry {
namespace {

ModelSpec runnable(ModelSpec spec, const ModelOptions& options) {
  if (!spec.task) {
    fail(ErrorCode::invalid_config,
         "{}: it does not say what the model's task is; set `task` in an inferry.yaml",
         spec.config.native());
  }
  if (spec.task != Task::classify) {
    fail(ErrorCode::unsupported,
         "{}: this version of Inferry finishes only the task classify, not {}; Preprocess and "
         "Session give the raw outputs",
         spec.config.native(), to_string(*spec.task));
  }
  spec.postprocess.top_k = options.top_k.value_or(spec.postprocess.top_k);
  return spec;
}

const TensorInfo& picture_input(const Session& session) {
  if (session.inputs().size() != 1) {
    fail(ErrorCode::invalid_model, "{}: a classifier has one input, but this network has {}",
         session.source().path.native(), session.inputs().size());
  }
  return session.inputs()[0];
}

TensorFormat tensor_format(const ModelSpec& spec, const TensorInfo& input) {
  return {spec.input.dtype.value_or(input.dtype.value_or(DType::float32)), spec.input.layout};
}

/// Tries a square picture, which any chain that suits the network takes to its size.
void check_fit(const Pipeline& pipeline, TensorInfo input) {
  if (!input.shape || input.shape->empty()) return;
  input.shape->front().size = Dimension::kDynamic;
  constexpr Size kAnyPicture{1024, 1024};
  Size size;
  try {
    size = pipeline.output_size(kAnyPicture);
  } catch (const Error&) {
    return;  // The limits or a crop rule that picture out, so each real one is checked as it comes.
  }
  if (size == kAnyPicture) {
    // The steps may keep any size, and the user may have pictures of just the right one.
    const size_t height = pipeline.chain().output.format.layout == Layout::nchw ? 2 : 1;
    for (size_t axis = height; axis < std::min(height + 2, input.shape->size()); ++axis)
      (*input.shape)[axis].size = Dimension::kDynamic;
  }
  about(std::format("its preprocessing does not suit input '{}'", input.name),
        [&] { check_shape(pipeline.batch_shape(1, size), input); });
}

}  // namespace

Model::State::State(ModelSpec described, const ModelOptions& options)
    : spec(runnable(std::move(described), options)),
      executor({.path = spec.model},
               {.engine = options.engine,
                .device = options.device,
                .threads = options.threads,
                .options = options.options},
               {.max_batch = options.batch_size}),
      pipeline(spec.preprocess, tensor_format(spec, picture_input(executor.session())),
               {.decode = options.decode, .limits = options.limits}),
      classifier(about(spec.model.native(),
                       [&] { return Classifier(spec, executor.session().outputs()); })) {
  about(spec.model.native(), [&] { check_fit(pipeline, picture_input(executor.session())); });
}

Model::Model(const ModelSpec& spec, const ModelOptions& options)
    : state_(std::make_shared<State>(spec, options)) {}

const ModelSpec& Model::spec() const { return state_->spec; }
const std::vector<std::string>& Model::labels() const { return state_->classifier.labels(); }
const Session& Model::session() const { return state_->executor.session(); }

Result Model::operator()(const Picture& picture) const {
  const auto job = state_->make_job(picture);
  state_->executor.run(job);
  Result result = job->take_result();
  if (result.error) throw Error(*result.error);
  return result;
}

std::vector<Result> Model::operator()(std::span<const Picture> pictures) const {
  std::vector<std::shared_ptr<Job>> jobs;
  jobs.reserve(pictures.size());
  for (const Picture& picture : pictures) jobs.push_back(state_->make_job(picture));
  std::vector<Result> results(jobs.size());
  state_->executor.submit(jobs);
  // From the last, so that this thread sleeps through the work instead of waking for each picture.
  for (size_t i = jobs.size(); i-- > 0;)
    results[i] = static_cast<PictureJob&>(*jobs[i]).take_result();
  return results;
}

Model load(const std::filesystem::path& name, const ModelOptions& options) {
  return Model(read_spec(locate_model(name)), options);
}

}  // namespace inferry
