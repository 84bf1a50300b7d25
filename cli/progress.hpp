#pragma once

#include <atomic>
#include <chrono>
#include <string>
#include <thread>
#include <vector>

namespace inferry::cli {

/// A bar with the rate and the time left, if standard error is a terminal.
class Progress {
 public:
  /// Counts the pictures of `inputs` on the side, so that the work need not wait for that.
  Progress(std::vector<std::string> inputs, const std::string& not_in);
  ~Progress();
  Progress(const Progress&) = delete;
  Progress& operator=(const Progress&) = delete;

  void add_answer();
  /// A picture that an earlier run answered, which says nothing of the rate.
  void add_skipped() { ++skipped_; }

 private:
  using Clock = std::chrono::steady_clock;

  std::string line(Clock::time_point now) const;

  bool is_shown_;
  int64_t answered_ = 0;
  int64_t skipped_ = 0;
  Clock::time_point first_answer_;
  Clock::time_point next_drawing_;
  std::atomic<int64_t> total_ = 0;  // 0 while they are being counted.
  std::jthread counter_;
};

}  // namespace inferry::cli
