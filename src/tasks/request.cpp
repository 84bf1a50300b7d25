#include "tasks/request.hpp"

#include <utility>

#include "runtime/batching.hpp"

namespace inferry {

class Request::RunJob final : public DeviceJob {
 public:
  RunJob(std::shared_ptr<Request> request, Run run)
      : request_(std::move(request)), run_(std::move(run)), stage_(*run_.stage) {}

  size_t network() const override { return stage_.network(); }
  bool shares_batch() const override { return stage_.head().can_batch(); }

  std::vector<Input> prepare() override {
    check_wanted();
    prepared_ = stage_.feed().pipeline().prepare(run_.picture());
    mapping_ = prepared_.mapping();
    // The first run, which is alone, has the whole picture.
    if (Result& result = request_->result_; result.width == 0) {
      result.width = mapping_.original.width;
      result.height = mapping_.original.height;
    }
    return stage_.feed().shapes(mapping_);
  }

  void write(std::span<const Tensor> inputs) override {
    check_wanted();
    staged_ = stage_.feed().write(std::move(prepared_), inputs);
  }

  Failures write_together(std::span<DeviceJob* const> batch, int threads) override {
    std::vector<Staged> pictures;
    for (DeviceJob* job : batch) pictures.push_back(std::move(static_cast<RunJob*>(job)->staged_));
    return stage_.feed().pipeline().write_staged(pictures, threads);
  }

  std::vector<Tensor> reduce(std::span<const Tensor> outputs) override {
    Reduction reduction = stage_.head().reduce(outputs, mapping_, request_->selection_);
    reduced_ = std::move(reduction.decode);
    return std::move(reduction.tensors);
  }

  void finish(std::span<const Tensor> outputs) override {
    check_wanted();
    next_ = run_.then(stage_.answer(outputs, mapping_, request_->selection_, reduced_));
  }

  void done(const std::optional<Error>& failure) noexcept override {
    // The caller's memory is let go on the caller's thread: a Python owner would need the GIL.
    prepared_ = {};
    staged_ = nullptr;
    reduced_ = nullptr;
    run_ = {};
    request_->end_run(timing(), failure, std::move(next_));
  }

 private:
  void check_wanted() const {
    if (request_->is_stopped_) throw JobControl::cancellation();
  }

  std::shared_ptr<Request> request_;
  Run run_;
  const Stage& stage_;
  Prepared prepared_;
  Staged staged_;
  Reduction::Decoder reduced_;
  Mapping mapping_{};
  std::vector<Run> next_;
};

Request::Request(Executor& executor, Picture picture, Selection selection,
                 std::function<void(Result)> done)
    : executor_(executor),
      picture_(std::make_shared<Picture>(std::move(picture))),
      selection_(std::move(selection)),
      done_(std::move(done)) {}

std::shared_ptr<Job> Request::make_job(Run run) {
  return std::make_shared<RunJob>(shared_from_this(), std::move(run));
}

std::shared_ptr<Job> Request::begin(Run first, std::function<void()> last) {
  last_ = std::move(last);
  return make_job(std::move(first));
}

void Request::end_run(const Timing& timing, const std::optional<Error>& failure,
                      std::vector<Run> next) noexcept {
  std::unique_lock lock(mutex_);
  timing_ += timing;
  if (!failure_) failure_ = failure;
  if (!failure_ && !next.empty()) {
    open_runs_ += next.size();
    lock.unlock();
    try {
      std::vector<std::shared_ptr<Job>> jobs;
      jobs.reserve(next.size());
      for (Run& run : next) jobs.push_back(make_job(std::move(run)));
      executor_.enqueue(jobs, Executor::Place::front);
      lock.lock();
    } catch (const std::exception&) {
      lock.lock();
      open_runs_ -= next.size();
      failure_ = current_error();
    }
  }
  if (failure_) is_stopped_ = true;
  if (--open_runs_ > 0) return;
  lock.unlock();
  end();
}

void Request::end() noexcept {
  try {
    if (last_ && !failure_) last_();
  } catch (const std::exception&) {
    failure_ = current_error();
  }
  last_ = nullptr;
  const std::string& source = picture_->source();
  if (failure_) {
    Result failed;
    failed.width = result_.width;
    failed.height = result_.height;
    failed.error.emplace(failure_->code(),
                         source + (source.empty() ? "" : ": ") + failure_->what());
    result_ = std::move(failed);
  }
  result_.source = source;
  result_.timing = timing_;
  if (done_) {
    picture_ = nullptr;
    std::exchange(done_, nullptr)(std::move(result_));
  }
  const std::scoped_lock lock(mutex_);
  is_done_ = true;
  ended_.notify_all();
}

void Request::cancel() { is_stopped_ = true; }

bool Request::is_done() const {
  const std::scoped_lock lock(mutex_);
  return is_done_;
}

void Request::wait(const Model::Watch& watch) const {
  constexpr std::chrono::milliseconds kBetweenLooks{50};
  std::unique_lock lock(mutex_);
  while (watch && !ended_.wait_for(lock, kBetweenLooks, [&] { return is_done_; })) {
    lock.unlock();
    watch();
    lock.lock();
  }
  ended_.wait(lock, [&] { return is_done_; });
}

Result Request::take_result() {
  wait();
  picture_ = nullptr;
  return std::move(result_);
}

OpenRequests::~OpenRequests() {
  for (const auto& request : *this) request->cancel();
  for (const auto& request : *this) request->take_result();
}

Result OpenRequests::take_first(const Model::Watch& watch) {
  front()->wait(watch);
  Result result = front()->take_result();
  pop_front();
  return result;
}

}  // namespace inferry
