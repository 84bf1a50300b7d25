#include "inferry/executor.hpp"

#include <algorithm>
#include <deque>
#include <utility>

#include "core/fail.hpp"
#include "core/thread_pool.hpp"
#include "runtime/batching.hpp"

namespace inferry {
namespace {

constexpr int64_t kMostRowsCounted = 1024;

/// Engines fix their thread counts at load, so each way of running has a session of its own. The
/// one for streams is loaded when there is first work for it.
class Sessions {
 public:
  Sessions(const ModelSource& model, const SessionOptions& options, size_t streams)
      : options_(options),
        streams_(static_cast<int>(streams)),
        wide_(model, with_streams(options.engine, 1)),
        saved_(save_time()) {}

  const Session& wide() const { return wide_; }
  size_t fixed_rows() const { return fixed_batch_size(wide_); }

  const Session& streamed() {
    std::call_once(streamed_once_, [&] {
      const ModelSource& source = wide_.source();
      const bool may_be_gone = source.path.empty() && !source.owner;
      // Threads mean nothing to a GPU, and its memory is scarce.
      if (streams_ == 1 || !wide_.device().is_cpu() || may_be_gone || save_time() != saved_) return;
      try {
        streamed_.emplace(source, with_streams(wide_.engine(), streams_));
      } catch (const Error&) {  // NOLINT(bugprone-empty-catch): the first session still answers.
      }
    });
    return streamed_ ? *streamed_ : wide_;
  }

 private:
  SessionOptions with_streams(const std::string& engine, int streams) const {
    SessionOptions options = options_;
    options.engine = engine;
    options.streams = streams;
    return options;
  }

  /// A file that has changed since would give the streams another model.
  std::filesystem::file_time_type save_time() const {
    std::error_code missing;
    return std::filesystem::last_write_time(wide_.source().path, missing);
  }

  SessionOptions options_;
  int streams_;
  Session wide_;
  std::filesystem::file_time_type saved_;
  std::once_flag streamed_once_;
  std::optional<Session> streamed_;
};

}  // namespace

class Executor::Scheduler {
 public:
  using Jobs = std::vector<std::shared_ptr<Job>>;

  Scheduler(int threads, const ExecutorOptions& options)
      : threads_(thread_budget(threads)),
        streams_(options.streams > 0 ? std::min<size_t>(options.streams, threads_) : threads_),
        max_batch_(options.max_batch),
        max_queued_(options.max_queued) {}
  Scheduler(const Scheduler&) = delete;
  Scheduler& operator=(const Scheduler&) = delete;

  ~Scheduler() {
    std::unique_lock lock(mutex_);
    // Running jobs may add more.
    while (!queue_.empty() || workers_ > 0) {
      fail_queued(lock, JobControl::cancellation());
      changed_.wait(lock, [&] { return !queue_.empty() || workers_ == 0; });
    }
  }

  size_t add_network(const ModelSource& model, SessionOptions options) {
    options.threads = static_cast<int>(threads_);
    if (!options.range_of) {
      options.range_of = [rows = static_cast<int64_t>(max_batch_)](const TensorInfo& input) {
        Shape most(input.shape ? input.shape->size() : 1, Dimension::kDynamic);
        Shape least = most;
        least.at(0) = 1;
        most.at(0) = rows;
        return ShapeRange{least, most, most};
      };
    }
    networks.emplace_back(model, options, streams_);
    return networks.size() - 1;
  }

  size_t streams() const { return streams_; }
  size_t width() const { return streams_ * max_rows(networks[0]); }

  std::map<int64_t, BatchCount> batches() {
    const std::scoped_lock lock(mutex_);
    return batches_;
  }

  bool submit(std::span<const std::shared_ptr<Job>> jobs, bool may_wait) {
    std::unique_lock lock(mutex_);
    while (!jobs.empty()) {
      if (!may_wait && queue_.size() >= max_queued_) return false;
      // A long list waits for half of the queue, so that it is not woken for every job.
      const size_t wanted = std::min(jobs.size(), (max_queued_ + 1) / 2);
      changed_.wait(lock, [&] { return queue_.size() + wanted <= max_queued_; });
      const size_t count = std::min(jobs.size(), max_queued_ - queue_.size());
      add(lock, jobs.first(count), Place::back);
      jobs = jobs.subspan(count);
    }
    return true;
  }

  void enqueue(std::span<const std::shared_ptr<Job>> jobs, Place place) {
    std::unique_lock lock(mutex_);
    add(lock, jobs, place);
  }

  bool try_run(const std::shared_ptr<Job>& job, size_t most_running) {
    std::unique_lock lock(mutex_);
    if (!queue_.empty() || is_wide_ || turns_ >= streams_ || running_jobs_ > most_running)
      return false;
    admit(*job);
    queue_.push_back(job);
    run_turn(lock);
    start_workers(lock);
    return true;
  }

  std::deque<Sessions> networks;

 private:
  size_t demand() const { return queue_.size() + running_jobs_; }
  bool can_start() const { return !queue_.empty() && !is_wide_ && turns_ < streams_; }
  size_t max_rows(const Sessions& network) const {
    return network.fixed_rows() > 0 ? network.fixed_rows() : max_batch_;
  }

  void admit(Job& job) const {
    if (job.network() >= networks.size())
      fail(ErrorCode::invalid_argument, "the executor has no network {}", job.network());
    JobControl::note_submitted(job);
  }

  void add(std::unique_lock<std::mutex>& lock, std::span<const std::shared_ptr<Job>> jobs,
           Place place) {
    for (const auto& job : jobs) admit(*job);
    queue_.insert(place == Place::front ? queue_.begin() : queue_.end(), jobs.begin(), jobs.end());
    recent_demand_ = std::max(recent_demand_, demand());
    start_workers(lock);
  }

  void fail_queued(std::unique_lock<std::mutex>& lock, const Error& failure) {
    auto jobs = std::exchange(queue_, {});
    lock.unlock();
    for (const auto& job : jobs) JobControl::complete(*job, failure);
    jobs.clear();
    lock.lock();
  }

  void start_workers(std::unique_lock<std::mutex>& lock) {
    while (can_start() && starting_ < std::min(streams_ - turns_, queue_.size())) {
      try {
        run_detached([this] { work(); });
      } catch (const std::system_error& error) {
        if (workers_ == 0 && turns_ == 0)
          fail_queued(lock, {ErrorCode::out_of_memory,
                             std::string("cannot start a thread: ") + error.what()});
        return;
      }
      ++workers_;
      ++starting_;
    }
  }

  void work() {
    std::unique_lock lock(mutex_);
    --starting_;
    while (can_start()) run_turn(lock);
    --workers_;
    changed_.notify_all();
  }

  /// Up to `count` jobs from the front, all for one network.
  Jobs take(size_t count) {
    const size_t network = queue_.front()->network();
    Jobs jobs;
    do {
      jobs.push_back(std::move(queue_.front()));
      queue_.pop_front();
    } while (jobs.size() < count && jobs[0]->shares_batch() && queue_.front()->shares_batch() &&
             queue_.front()->network() == network);
    return jobs;
  }

  /// Takes this thread's share of the queue, and runs it with the lock released.
  void run_turn(std::unique_lock<std::mutex>& lock) {
    Sessions& sessions = networks[queue_.front()->network()];
    const size_t rows = max_rows(sessions);
    const bool has_fixed_batch = sessions.fixed_rows() > 0 && queue_.front()->shares_batch();
    // Callers that take turns never meet in the queue, so demand since the last turn counts too.
    const size_t wanting = std::max(demand(), std::exchange(recent_demand_, 0));
    const size_t batches = has_fixed_batch ? (wanting + rows - 1) / rows : wanting;
    const bool is_wide = turns_ == 0 && (2 * batches <= streams_ || streams_ == 1);
    const size_t sharers = is_wide || has_fixed_batch ? 1 : streams_ - turns_;
    Jobs jobs = take(std::min(rows, (queue_.size() + sharers - 1) / sharers));
    is_wide_ = is_wide;
    ++turns_;
    running_jobs_ += jobs.size();
    start_workers(lock);
    changed_.notify_all();
    lock.unlock();

    Turn turn =
        run_jobs(jobs, is_wide ? sessions.wide() : sessions.streamed(), static_cast<int64_t>(rows),
                 static_cast<int>(is_wide ? threads_ : threads_ / streams_));
    // The turn ends first, so that a caller who wakes and submits again finds the executor idle.
    lock.lock();
    for (const Turn::Run& run : turn.runs) {
      BatchCount& count = batches_[std::min(run.rows, kMostRowsCounted)];
      ++count.runs;
      count.network += run.network;
    }
    running_jobs_ -= jobs.size();
    --turns_;
    is_wide_ = false;
    ++starting_;
    lock.unlock();
    for (size_t i = 0; i < jobs.size(); ++i)
      JobControl::complete(*jobs[i], std::move(turn.failures[i]));
    jobs.clear();
    lock.lock();
    --starting_;
  }

  size_t threads_;
  size_t streams_;
  size_t max_batch_;
  size_t max_queued_;

  std::mutex mutex_;
  std::condition_variable changed_;
  std::deque<std::shared_ptr<Job>> queue_;
  std::map<int64_t, BatchCount> batches_;
  size_t workers_ = 0;
  size_t starting_ = 0;  // Threads that are about to look at the queue.
  size_t turns_ = 0;     // Threads that are running jobs, a caller's included.
  size_t running_jobs_ = 0;
  size_t recent_demand_ = 0;
  bool is_wide_ = false;  // A turn has every thread, so no other may start.
};

Executor::Executor(const ModelSource& model, const SessionOptions& session,
                   const ExecutorOptions& options) {
  if (options.max_batch < 1 || options.max_queued < 1) {
    fail(ErrorCode::invalid_argument,
         "the batch size and the queue's length must be at least 1, got {} and {}",
         options.max_batch, options.max_queued);
  }
  if (options.streams < 0)
    fail(ErrorCode::invalid_argument, "streams must be 0 or more, got {}", options.streams);
  scheduler_ = std::make_unique<Scheduler>(session.threads, options);
  add_network(model, session);
}

Executor::~Executor() = default;

size_t Executor::add_network(const ModelSource& model, const SessionOptions& session) {
  return scheduler_->add_network(model, session);
}
const Session& Executor::session(size_t network) const {
  if (network >= scheduler_->networks.size())
    fail(ErrorCode::invalid_argument, "the executor has no network {}", network);
  return scheduler_->networks[network].wide();
}
size_t Executor::width() const { return scheduler_->width(); }
size_t Executor::streams() const { return scheduler_->streams(); }
void Executor::load_streams() {
  for (Sessions& network : scheduler_->networks) network.streamed();
}
std::map<int64_t, BatchCount> Executor::batches() const { return scheduler_->batches(); }
void Executor::submit(std::span<const std::shared_ptr<Job>> jobs) {
  scheduler_->submit(jobs, true);
}
bool Executor::try_submit(const std::shared_ptr<Job>& job) {
  return scheduler_->submit({&job, 1}, false);
}
void Executor::enqueue(std::span<const std::shared_ptr<Job>> jobs, Place place) {
  scheduler_->enqueue(jobs, place);
}
void Executor::run(const std::shared_ptr<Job>& job) {
  if (scheduler_->try_run(job, 0)) return;
  submit({&job, 1});
  job->wait();
}
bool Executor::try_run(const std::shared_ptr<Job>& job) {
  return scheduler_->try_run(job, SIZE_MAX);
}

}  // namespace inferry
