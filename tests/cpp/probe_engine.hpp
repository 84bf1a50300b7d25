#pragma once

#include <condition_variable>
#include <thread>

#include "inferry/inferry.hpp"

namespace inferry::test {

/// An engine whose network doubles its float input, fails on a negative one, and records its runs.
class ProbeEngine final : public Engine {
 public:
  struct Run {
    Shape shape;
    int threads;  ///< Of this call.
    const void* address;
  };

  explicit ProbeEngine(int64_t batch = Dimension::kDynamic) : batch_(batch) {}

  static ModelSource source() { return {.owner = std::make_shared<int>(), .format = "object"}; }

  std::vector<std::string> formats() const override { return {"object"}; }
  void check_available() override {}
  std::unique_ptr<Network> load(const ModelSource& /*source*/,
                                const LoadOptions& options) override {
    return std::make_unique<Doubler>(*this, options.threads / options.streams);
  }

  std::vector<Run> runs() {
    const std::scoped_lock lock(mutex_);
    return runs_;
  }
  int most_threads_at_once() {
    const std::scoped_lock lock(mutex_);
    return most_threads_;
  }

  /// While held, runs start but do not end.
  void hold(bool held) {
    const std::scoped_lock lock(mutex_);
    held_ = held;
    changed_.notify_all();
  }
  void wait_for_runs(size_t count) {
    std::unique_lock lock(mutex_);
    changed_.wait(lock, [&] { return runs_.size() >= count; });
  }

 private:
  class Doubler final : public Network {
   public:
    Doubler(ProbeEngine& engine, int threads) : engine_(engine), threads_(threads) {
      inputs = {{"x", DType::float32, {{{engine.batch_}, {}}}}};
      outputs = {{"y", DType::float32, inputs[0].shape}};
    }

    void run(std::span<const Tensor> given, std::vector<Output>& results) override {
      engine_.pass_through({given[0].shape(), threads_, given[0].address()});
      const Tensor output = results[0].tensor.emplace(given[0].clone());
      for (float& value : output.values<float>()) {
        if (value < 0) throw std::runtime_error("a negative value");
        value *= 2;
      }
    }

   private:
    ProbeEngine& engine_;
    int threads_;
  };

  void pass_through(const Run& run) {
    std::unique_lock lock(mutex_);
    runs_.push_back(run);
    threads_now_ += run.threads;
    most_threads_ = std::max(most_threads_, threads_now_);
    changed_.notify_all();
    lock.unlock();
    std::this_thread::yield();
    lock.lock();
    changed_.wait(lock, [&] { return !held_; });
    threads_now_ -= run.threads;
  }

  int64_t batch_;
  std::mutex mutex_;
  std::condition_variable changed_;
  std::vector<Run> runs_;
  bool held_ = false;
  int threads_now_ = 0;
  int most_threads_ = 0;
};

}  // namespace inferry::test
