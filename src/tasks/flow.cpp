#include "tasks/flow.hpp"

#include "core/thread_pool.hpp"

namespace inferry {
namespace {

/// A GPU wants full batches: two at a time, or as many as give every thread a picture to decode.
int streams_for(const ModelOptions& options) {
  if (options.streams != 0 || options.device.is_cpu() || options.batch_size < 1)
    return options.streams;
  return std::max(2, (thread_budget(options.threads) - 1) / options.batch_size + 1);
}

}  // namespace

const Stage& Stages::add(ModelSpec spec,
                         const std::function<void(const Session&, ModelSpec&)>& fit) {
  if (!spec.task && !options_.raw && !options_.postprocess) {
    fail(ErrorCode::invalid_config,
         "{}: it does not say what the model's task is; set `task` in an inferry.yaml",
         spec.config.native());
  }
  spec.postprocess.normalize = options_.normalize.value_or(spec.postprocess.normalize);
  const ModelSource source{.path = spec.model};
  // A part of a chain may have been tuned by itself.
  ModelOptions own = with_defaults(spec.runtime, options_);
  if (own.batch_size == 0) own.batch_size = 1;
  const SessionOptions session{
      .engine = own.engine,
      .device = own.device,
      .threads = own.threads,
      .options = own.options,
      .range_of = [spec, rows = own.batch_size, is_final = !fit](const TensorInfo& input) {
        return Feed::range_of(input, spec, rows, is_final);
      }};
  size_t network = 0;
  if (executor_) {
    network = executor_->add_network(source, session);
  } else {
    executor_ = std::make_unique<Executor>(
        source, session, ExecutorOptions{.max_batch = own.batch_size, .streams = streams_for(own)});
  }
  return about(spec.model.native(), [&]() -> const Stage& {
    if (fit) fit(executor_->session(network), spec);
    return stages_.emplace_back(spec, *executor_, network, options_);
  });
}

Flow single_flow(const ModelSpec& spec, Stages& stages) {
  return [stage = &stages.add(spec)](Request& request) {
    return request.begin({.stage = stage,
                          .picture = [&request] { return request.picture(); },
                          .then =
                              [&request](Result&& answer) {
                                request.result() = std::move(answer);
                                return std::vector<Request::Run>();
                              }});
  };
}

}  // namespace inferry
