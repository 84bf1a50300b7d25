#pragma once

#include <algorithm>
#include <mutex>

#include "serve/request.hpp"

namespace inferry::serve {

struct Durations {
  /// The histograms' upper bounds, in seconds.
  static constexpr std::array kBounds = {0.0001, 0.00025, 0.0005, 0.001, 0.0025, 0.005, 0.01, 0.025,
                                         0.05,   0.1,     0.25,   0.5,   1.0,    2.5,   5.0,  10.0};

  void add(std::chrono::nanoseconds duration) {
    ++count;
    sum += duration;
    const double seconds = std::chrono::duration<double>(duration).count();
    ++buckets.at(std::ranges::lower_bound(kBounds, seconds) - kBounds.begin());
  }

  int64_t count = 0;
  std::chrono::nanoseconds sum{};
  std::array<int64_t, kBounds.size() + 1> buckets{};
};

struct Tally {
  /// Triton's reasons for a failure.
  static constexpr std::array<std::string_view, 4> kReasons = {"REJECTED", "CANCELED", "BACKEND",
                                                               "OTHER"};

  Durations success, failure, queue, preprocess, network, postprocess;
  std::array<int64_t, kReasons.size()> failures{};
  int64_t inferences = 0;  ///< Rows or pictures.
  std::chrono::system_clock::time_point last_request;
};

/// Of one loaded version. Thread-safe.
class Statistics {
 public:
  void add_success(std::chrono::nanoseconds total, const Timing& timing, int64_t rows) {
    const std::scoped_lock lock(mutex_);
    tally_.success.add(total);
    tally_.queue.add(timing.queue);
    tally_.preprocess.add(timing.preprocess);
    tally_.network.add(timing.network);
    tally_.postprocess.add(timing.postprocess);
    tally_.inferences += rows;
    tally_.last_request = std::chrono::system_clock::now();
  }

  void add_failure(std::chrono::nanoseconds total, Status status) {
    constexpr std::array kOwnReason = {Status::unavailable, Status::cancelled, Status::internal};
    const std::scoped_lock lock(mutex_);
    tally_.failure.add(total);
    ++tally_.failures.at(std::ranges::find(kOwnReason, status) - kOwnReason.begin());
  }

  Tally tally() const {
    const std::scoped_lock lock(mutex_);
    return tally_;
  }

 private:
  mutable std::mutex mutex_;
  Tally tally_;
};

}  // namespace inferry::serve
