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
/// caller completes them.
Turn run_jobs(std::span<const std::shared_ptr<Job>> jobs, const Session& session, int64_t max_rows);

}  // namespace inferry
