#include "core/thread_pool.hpp"

#include <pthread.h>

#include <algorithm>

#include <condition_variable>
#include <deque>
#include <memory>
#include <mutex>
#include <thread>
#include <utility>

#include "core/fail.hpp"
#include "inferry/system.hpp"

namespace inferry {
namespace {

constexpr int kMaxThreads = 1024;
constexpr auto kIdleLifetime = std::chrono::seconds(30);

class ThreadPool {
 public:
  /// Never destroyed, since its threads are detached.
  static ThreadPool*& instance() {
    static ThreadPool* pool = [] {
      pthread_atfork(nullptr, nullptr, [] { instance() = new ThreadPool; });
      return new ThreadPool;
    }();
    return pool;
  }

  void run(std::function<void()> task) {
    {
      const std::scoped_lock lock(mutex_);
      if (tasks_.size() >= free_threads_) {
        std::thread([this] { serve(); }).detach();
        ++free_threads_;
      }
      tasks_.push_back(std::move(task));
    }
    task_added_.notify_one();
  }

 private:
  void serve() {
    std::unique_lock lock(mutex_);
    while (task_added_.wait_for(lock, kIdleLifetime, [&] { return !tasks_.empty(); })) {
      std::function<void()> task = std::move(tasks_.front());
      tasks_.pop_front();
      --free_threads_;
      lock.unlock();
      task();
      task = nullptr;
      lock.lock();
      ++free_threads_;
    }
    --free_threads_;
  }

  std::mutex mutex_;
  std::condition_variable task_added_;
  std::deque<std::function<void()>> tasks_;
  size_t free_threads_ = 0;
};

/// Shared with the helpers, which may wake only after the loop has returned.
class Loop {
 public:
  Loop(size_t count, const std::function<void(size_t)>& work) : count_(count), work_(&work) {}

  void take_part() {
    std::unique_lock lock(mutex_);
    while (next_ < count_) {
      const size_t index = next_++;
      ++running_;
      lock.unlock();
      std::exception_ptr failure;
      try {
        (*work_)(index);
      } catch (...) {
        failure = std::current_exception();
      }
      lock.lock();
      --running_;
      if (failure && index < count_) {
        count_ = index;
        failure_ = std::move(failure);
      }
    }
    if (running_ == 0) finished_.notify_one();
  }

  void finish() {
    std::unique_lock lock(mutex_);
    finished_.wait(lock, [&] { return running_ == 0; });
    if (failure_) std::rethrow_exception(std::exchange(failure_, nullptr));
  }

 private:
  std::mutex mutex_;
  std::condition_variable finished_;
  size_t count_;
  const std::function<void(size_t)>* work_;
  size_t next_ = 0;
  size_t running_ = 0;
  std::exception_ptr failure_;
};

}  // namespace

int thread_budget(int requested) {
  if (requested < 0 || requested > kMaxThreads) {
    fail(ErrorCode::invalid_argument, "threads must be 0 (every core) to {}, got {}", kMaxThreads,
         requested);
  }
  return requested == 0 ? available_cores() : requested;
}

void run_detached(std::function<void()> task) { ThreadPool::instance()->run(std::move(task)); }

void parallel_for(size_t count, int threads, const std::function<void(size_t)>& work) {
  const size_t width = std::min(count, static_cast<size_t>(threads));
  if (width <= 1) {
    for (size_t i = 0; i < count; ++i) work(i);
    return;
  }
  const auto loop = std::make_shared<Loop>(count, work);
  try {
    for (size_t i = 1; i < width; ++i) run_detached([loop] { loop->take_part(); });
  } catch (const std::system_error&) {  // NOLINT(bugprone-empty-catch): fewer threads do the work.
  }
  loop->take_part();
  loop->finish();
}

}  // namespace inferry
