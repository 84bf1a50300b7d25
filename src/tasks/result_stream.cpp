#include <utility>

#include "core/fail.hpp"
#include "core/overloaded.hpp"
#include "tasks/model_state.hpp"

namespace inferry {
namespace {

/// A picture that no longer depends on the caller's memory.
Picture snapshot(const Picture& picture) {
  Picture::Content content = picture.content();
  try {
    std::visit(Overloaded{[](Picture::Pixels& pixels) {
                            for (Tensor& strip : pixels.strips) strip = strip.clone();
                          },
                          [](Picture::Planes& planes) {
                            planes = {planes.y.clone(), planes.u.clone(), planes.v.clone()};
                          },
                          [](Picture::Encoded& encoded) {
                            const auto copy = std::make_shared<std::vector<uint8_t>>(
                                encoded.bytes.begin(), encoded.bytes.end());
                            encoded = {*copy, copy};
                          },
                          [](const auto& /*file_or_error*/) {}},
               content);
  } catch (const std::exception&) {
    content = current_error();
  }
  return Picture(std::move(content), picture.source());
}

}  // namespace

struct ResultStream::State {
  State(std::shared_ptr<Model::State> running, Model::Source pictures, const Filters& filters)
      : model(std::move(running)), source(std::move(pictures)), selection(model->select(filters)) {}

  void read_one() {
    try {
      if (const auto picture = source()) {
        Executor& executor = model->stages.executor();
        const auto request = std::make_shared<Request>(executor, snapshot(*picture), selection);
        executor.submit(std::array{model->flow(*request)});
        pending.push_back(request);
        return;
      }
    } catch (...) {
      source_failure = std::current_exception();
    }
    source = nullptr;
  }

  std::shared_ptr<Model::State> model;
  Model::Source source;
  Selection selection;
  std::exception_ptr source_failure;
  OpenRequests pending;
  std::shared_ptr<const Picture> latest;
};

ResultStream::ResultStream(std::unique_ptr<State> state) : state_(std::move(state)) {}
ResultStream::ResultStream(ResultStream&&) noexcept = default;
ResultStream& ResultStream::operator=(ResultStream&&) noexcept = default;
ResultStream::~ResultStream() = default;

std::optional<Result> ResultStream::next(const Model::Watch& watch) {
  // Enough that one slow picture at the front leaves no thread idle.
  const size_t window = 4 * state_->model->stages.executor().width();
  auto& pending = state_->pending;
  // A slow source, such as a camera, must not hold back a result that is ready.
  for (bool has_read = false; state_->source && pending.size() < window; has_read = true) {
    if (has_read && pending.front()->is_done()) break;
    state_->read_one();
  }
  if (pending.empty()) {
    if (state_->source_failure)
      std::rethrow_exception(std::exchange(state_->source_failure, nullptr));
    return std::nullopt;
  }
  state_->latest = pending.front()->shared_picture();
  return pending.take_first(watch);
}

std::shared_ptr<const Picture> ResultStream::picture() const { return state_->latest; }

ResultStream Model::stream(Source source, const Filters& filters) const {
  return ResultStream(std::make_unique<ResultStream::State>(state_, std::move(source), filters));
}

}  // namespace inferry
