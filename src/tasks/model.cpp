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
    : spec(std::move(described)), stages(with_defaults(spec.runtime, options)) {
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
  const ModelOptions& options = stages.options();
  const Filters& own = options.filters;
  const auto& classes = filters.classes.empty() ? own.classes : filters.classes;
  if (!classes.empty() && spec.task != Task::detect && spec.task != Task::segment)
    fail(ErrorCode::invalid_argument, "only objects and segments can be filtered by class");
  return {.top_k = checked("top_k", filters.top_k, own.top_k ? own.top_k : options.top_k),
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

Result Model::operator()(const Picture& picture, const Filters& filters, const Watch& watch) const {
  const auto request = std::make_shared<Request>(executor(), picture, state_->select(filters));
  executor().run(state_->flow(*request));
  OpenRequests open;
  open.push_back(request);
  Result result = open.take_first(watch);
  if (result.error) throw Error(*result.error);
  return result;
}

std::vector<Result> Model::operator()(std::span<const Picture> pictures, const Filters& filters,
                                      const Watch& watch) const {
  const Selection selection = state_->select(filters);
  // Two parts are under way at a time. This thread then sleeps through a part instead of waking
  // for each picture, and other callers get their turns in between.
  const size_t part = std::max<size_t>(64, 2 * executor().width());
  std::vector<Result> results;
  results.reserve(pictures.size());
  OpenRequests open;
  while (!pictures.empty() || !open.empty()) {
    std::vector<std::shared_ptr<Request>> requests;
    std::vector<std::shared_ptr<Job>> jobs;
    for (; !pictures.empty() && open.size() + jobs.size() < 2 * part;
         pictures = pictures.subspan(1)) {
      requests.push_back(std::make_shared<Request>(executor(), pictures.front(), selection));
      jobs.push_back(state_->flow(*requests.back()));
    }
    executor().enqueue(jobs);
    open.insert(open.end(), requests.begin(), requests.end());
    const size_t count = std::min(part, open.size());
    open[count - 1]->wait(watch);
    for (size_t i = 0; i < count; ++i) results.push_back(open.take_first(watch));
    if (watch && !open.empty()) watch();
  }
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
