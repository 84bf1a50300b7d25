#pragma once

#include <atomic>
#include <condition_variable>
#include <memory>
#include <mutex>
#include <optional>

#include "inferry/error.hpp"
#include "inferry/session.hpp"

namespace inferry {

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

  /// What the job will write for each of the network's inputs.
  virtual std::vector<Input> prepare() = 0;
  /// Fills the job's own rows of the batch.
  virtual void write(std::span<const Tensor> inputs) = 0;
  /// Takes the job's own rows of each output.
  virtual void finish(std::span<const Tensor> outputs) = 0;

  /// The job fails with `cancelled` at its next step.
  void cancel() { cancelled_ = true; }
  bool is_done() const;
  /// Blocks until the job is done, and returns why it failed, if it did.
  const std::optional<Error>& wait() const;

 private:
  friend class JobControl;

  std::atomic<bool> cancelled_ = false;
  mutable std::mutex mutex_;
  mutable std::condition_variable finished_;
  bool done_ = false;
  std::optional<Error> error_;
};

struct ExecutorOptions {
  int max_batch = 1;  ///< Rows. A model with a fixed batch size gets that size instead.
  int max_queued = 256;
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

  const Session& session() const;
  /// How many jobs it can work on at once.
  size_t width() const;

  /// Waits while the queue is full. A job is submitted once.
  void submit(std::span<const std::shared_ptr<Job>> jobs);
  /// False if the queue is full.
  bool try_submit(const std::shared_ptr<Job>& job);
  /// Submits and waits. An idle executor runs the job on the caller's thread.
  void run(const std::shared_ptr<Job>& job);

 private:
  class Scheduler;
  std::unique_ptr<Scheduler> scheduler_;
};

}  // namespace inferry
