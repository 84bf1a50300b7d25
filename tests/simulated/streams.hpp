#pragma once

#include <deque>
#include <functional>
#include <optional>
#include <vector>

namespace inferry::test {

/// A stream on the worst schedule that CUDA allows: work runs only when the host waits for it, and
/// then whatever it depends on runs as early as it may. A missing wait so always shows.
class LazyStream {
 public:
  struct Point {
    LazyStream* stream;
    size_t count;

    bool has_passed() const { return stream->done_ >= count; }
    void reach() const { stream->run_until(count); }
  };

  void add(std::function<void()> work) { queued_.push_back({std::move(work), std::nullopt}); }
  void add_wait(Point point) {
    queued_.push_back({[] {}, point});
  }
  Point end() { return {this, done_ + queued_.size()}; }

 private:
  struct Step {
    std::function<void()> work;
    std::optional<Point> after;
  };

  void run_until(size_t count) {
    std::vector<Point> needed;
    for (size_t i = done_; i < count; ++i) {
      if (const auto& after = queued_[i - done_].after) needed.push_back(*after);
    }
    for (const Point& point : needed) point.reach();
    for (; done_ < count; ++done_, queued_.pop_front()) queued_.front().work();
  }

  std::deque<Step> queued_;
  size_t done_ = 0;
};

}  // namespace inferry::test
