#pragma once

#include "inferry/executor.hpp"

namespace inferry {

/// The side of a Job that only the executor sees.
class JobControl {
 public:
  static bool is_cancelled(const Job& job) { return job.cancelled_; }
  static void note_submitted(Job& job) { job.submitted_ = std::chrono::steady_clock::now(); }
  static void note_started(Job& job) {
    job.timing_.queue = std::chrono::steady_clock::now() - job.submitted_;
  }
  static Timing& timing(Job& job) { return job.timing_; }
  /// Calls the job's own code, so hold no lock.
  static void complete(Job& job, std::optional<Error> error);
  static Error cancellation() { return {ErrorCode::cancelled, "the job was cancelled"}; }
};

/// A job whose batch is made on its session's GPU, if that has one, and stays there until the
/// answer. The steps of a batch's jobs may then run at once, and `finish` gets what `reduce` gave,
/// on the host.
class DeviceJob : public Job {
 public:
  /// Called on one job, after all of `batch` have written: completes their rows in one go.
  virtual std::vector<std::optional<Error>> write_together(std::span<DeviceJob* const> batch,
                                                           int threads) = 0;
  /// Queues work that shrinks the job's rows of the outputs to what it needs.
  virtual std::vector<Tensor> reduce(std::span<const Tensor> outputs) = 0;
};

/// The first dimension of the session's first input if that is fixed, and otherwise 0.
int64_t fixed_batch_size(const Session& session);

struct Turn {
  struct Run {
    int64_t rows;
    std::chrono::nanoseconds network;
  };
  std::vector<std::optional<Error>> failures;  ///< For each job.
  std::vector<Run> runs;
};

/// Takes the jobs through their steps, in batches of one shape and at most `max_rows` rows. The
/// caller completes them. `threads` share the steps of DeviceJobs.
Turn run_jobs(std::span<const std::shared_ptr<Job>> jobs, const Session& session, int64_t max_rows,
              int threads);

}  // namespace inferry
