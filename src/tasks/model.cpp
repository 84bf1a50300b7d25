#include "tasks/model_state.hpp"

namespace inferry {
namespace {

template <class Number>
std::optional<Number> checked(std::string_view name, std::optional<Number> of_call,
                              std::optional<Number> of_model) {
  const auto value = of_call ? of_call : of_model;
  if constexpr (std::is_integral_v<Number>) {
    if (value < 1 && value)
      fail(ErrorCode::invalid_argument, "{} must be at least 1, got {}", name, *value);
  } else if (value && !(*value >= 0 && *value <= 1)) {
    fail(ErrorCode::invalid_argument, "{} must be 0 to 1, got {}", name, *value);
  }
  return value;
}

Flow make_flow(const ModelSpec& spec, Stages& stages) {
  const ModelOptions& options = stages.options();
  const bool has_parts = !spec.parts.all().empty();
  if (options.raw || options.postprocess) {
    if (!has_parts) return single_flow(spec, stages);
    fail(ErrorCode::invalid_argument,
         "{}: it has several networks; load one of them for its raw outputs", spec.config.native());
  }
  if (spec.task == Task::ocr) return text_flow(spec, stages);
  return has_parts ? chain_flow(spec, stages) : single_flow(spec, stages);
}

}  // namespace

Model::State::State(ModelSpec described, const ModelOptions& options)
    : spec(std::move(described)), stages(options) {
  if (options.task && options.task != spec.task && !spec.parts.all().empty()) {
    fail(ErrorCode::invalid_argument, "{}: a model with several networks cannot change its task",
         spec.config.native());
  }
  if (options.task) spec.task = options.task;
  checked<int>("top_k", spec.postprocess.top_k, std::nullopt);
  flow = make_flow(spec, stages);
  select({});
}

Selection Model::State::select(const Filters& filters) const {
  const Filters& own = stages.options().filters;
  const auto& classes = filters.classes.empty() ? own.classes : filters.classes;
  if (!classes.empty() && spec.task != Task::detect && spec.task != Task::segment)
    fail(ErrorCode::invalid_argument, "only objects and segments can be filtered by class");
  return {.top_k = checked("top_k", filters.top_k, own.top_k),
          .score = checked("score", filters.score, own.score),
          .iou = checked("iou", filters.iou, own.iou),
          .max_objects = checked("max_objects", filters.max_objects, own.max_objects),
          .classes = stages.first().head().labels.ids_of(classes)};
}

Model::Model(const ModelSpec& spec, const ModelOptions& options)
    : state_(std::make_shared<State>(spec, options)) {}

const ModelSpec& Model::spec() const { return state_->spec; }
const Session& Model::session() const { return executor().session(); }
Executor& Model::executor() const { return state_->stages.executor(); }
const std::vector<std::string>& Model::labels() const {
  return state_->stages.first().head().labels.names();
}

Result Model::operator()(const Picture& picture, const Filters& filters) const {
  const auto request = std::make_shared<Request>(executor(), picture, state_->select(filters));
  executor().run(state_->flow(*request));
  Result result = request->take_result();
  if (result.error) throw Error(*result.error);
  return result;
}

std::vector<Result> Model::operator()(std::span<const Picture> pictures,
                                      const Filters& filters) const {
  const Selection selection = state_->select(filters);
  std::vector<std::shared_ptr<Request>> requests;
  std::vector<std::shared_ptr<Job>> jobs;
  for (const Picture& picture : pictures) {
    requests.push_back(std::make_shared<Request>(executor(), picture, selection));
    jobs.push_back(state_->flow(*requests.back()));
  }
  std::vector<Result> results(jobs.size());
  executor().submit(jobs);
  // From the last, so that this thread sleeps through the work instead of waking for each picture.
  for (size_t i = jobs.size(); i-- > 0;) results[i] = requests[i]->take_result();
  return results;
}

std::function<void()> Model::submit(Picture picture, const Filters& filters,
                                    std::function<void(Result)> done) const {
  const auto request = std::make_shared<Request>(executor(), std::move(picture),
                                                 state_->select(filters), std::move(done));
  executor().enqueue(std::array{state_->flow(*request)});
  return [weak = std::weak_ptr(request)] {
    if (const auto running = weak.lock()) running->cancel();
  };
}

Model load(const std::filesystem::path& name, const ModelOptions& options) {
  return Model(read_spec(locate_model(name)), options);
}

}  // namespace inferry
