#pragma once

#include <atomic>
#include <condition_variable>
#include <memory>
#include <mutex>
#include <optional>

#include "inferry/error.hpp"
#include "inferry/session.hpp"
#include "inferry/timing.hpp"

namespace inferry {

/// Makes one run of a network from the tensors of jobs that are not simply stacked, such as ragged
/// ones. The executor's threads call it at once.
class INFERRY_API Collator {
 public:
  using Tensors = std::vector<Tensor>;

  Collator() = default;
  Collator(const Collator&) = delete;
  Collator& operator=(const Collator&) = delete;
  virtual ~Collator();

  /// Whether two or more jobs with these tensors may run together.
  virtual bool fits(std::span<const Tensors> jobs) const = 0;
  /// The network's inputs, in its order.
  virtual Tensors join(std::span<const Tensors> jobs) const = 0;
  /// Each job's part of the outputs.
  virtual std::vector<Tensors> split(const Tensors& outputs,
                                     std::span<const Tensors> jobs) const = 0;
};

/// Some rows of a batch. The executor calls the three steps in order on one of its threads, so work
/// before and after the network is within its thread budget. What a step throws fails only this
/// job.
class INFERRY_API Job {
 public:
  Job() = default;
  Job(const Job&) = delete;
  Job& operator=(const Job&) = delete;
  virtual ~Job();

  struct Input {
    Shape shape;  ///< The first dimension counts this job's rows.
    DType dtype;
  };

  /// Which of the executor's networks it is for.
  virtual size_t network() const { return 0; }
  /// A job that says no runs alone and gets the outputs whole, whatever their first dimension.
  virtual bool shares_batch() const { return true; }
  /// A job with one is not asked to `write`: once it is prepared, `held` gives its inputs.
  virtual const Collator* collator() const { return nullptr; }
  virtual std::vector<Tensor> held() const { return {}; }
  /// What the job will write for each of the network's inputs.
  virtual std::vector<Input> prepare() = 0;
  /// Fills the job's own rows of the batch.
  virtual void write(std::span<const Tensor> inputs) = 0;
  /// Takes the job's own rows of each output.
  virtual void finish(std::span<const Tensor> outputs) = 0;
  /// Called last, once, whether or not the job failed. It may enqueue jobs, and must not block.
  virtual void done(const std::optional<Error>& /*failure*/) noexcept {}

  /// The job fails with `cancelled` at its next step.
  void cancel() { cancelled_ = true; }
  bool is_done() const;
  /// Blocks until the job is done, and returns why it failed, if it did.
  const std::optional<Error>& wait() const;
  /// Complete from `done` on.
  const Timing& timing() const { return timing_; }

 private:
  friend class JobControl;

  std::atomic<bool> cancelled_ = false;
  mutable std::mutex mutex_;
  mutable std::condition_variable finished_;
  bool done_ = false;
  std::optional<Error> error_;
  Timing timing_;
  std::chrono::steady_clock::time_point submitted_;
};

struct ExecutorOptions {
  int max_batch = 1;  ///< Rows. A model with a fixed batch size gets that size instead.
  int max_queued = 256;
  int streams = 0;  ///< The most batches at once, which divide the threads. 0 is one per thread.
};

/// The runs that had one number of rows.
struct BatchCount {
  int64_t runs = 0;
  std::chrono::nanoseconds network{};
};

/// The one scheduler. With work for its threads, it runs a single-threaded stream on each; a job
/// that is alone gets them all. Jobs of one shape share a batch, and none waits for one to fill.
class INFERRY_API Executor {
 public:
  /// `session.threads` is the budget for the jobs' steps and the engine together.
  Executor(const ModelSource& model, const SessionOptions& session,
           const ExecutorOptions& options = {});
  /// Cancels the queued jobs, and waits for the running ones.
  ~Executor();
  Executor(const Executor&) = delete;
  Executor& operator=(const Executor&) = delete;

  /// Adds a network that shares the threads, and returns its number. Call it before any job.
  size_t add_network(const ModelSource& model, const SessionOptions& session);

  const Session& session(size_t network = 0) const;
  /// How many jobs it can work on at once.
  size_t width() const;
  /// How many batches it can run at once.
  size_t streams() const;
  /// Loads now what the first spell of heavy load would otherwise wait for.
  void load_streams();
  /// What has run so far, by the number of rows. Runs of over 1024 rows count as 1024.
  std::map<int64_t, BatchCount> batches() const;

  /// Waits while the queue is full. A job is submitted once.
  void submit(std::span<const std::shared_ptr<Job>> jobs);
  /// False if the queue is full.
  bool try_submit(const std::shared_ptr<Job>& job);
  /// Never waits, and takes no heed of `max_queued`. Jobs that carry on another's work go to the
  /// front, so that what has been begun is finished, and its memory freed, first.
  enum class Place { back, front };
  void enqueue(std::span<const std::shared_ptr<Job>> jobs, Place place = Place::back);
  /// Submits and waits. An idle executor runs the job on the caller's thread.
  void run(const std::shared_ptr<Job>& job);
  /// Runs the job on the caller's thread, unless it would have to wait for its turn.
  bool try_run(const std::shared_ptr<Job>& job);

 private:
  class Scheduler;
  std::unique_ptr<Scheduler> scheduler_;
};

}  // namespace inferry
