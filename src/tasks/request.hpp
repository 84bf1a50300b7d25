#pragma once

#include <condition_variable>
#include <deque>

#include "tasks/stage.hpp"

namespace inferry {

/// One picture on its way through a model's stages. The model must outlive the work.
class Request : public std::enable_shared_from_this<Request> {
 public:
  /// One run of a stage. Both functions are called on the executor's threads, at the same time as
  /// those of other runs. What they throw fails the request.
  struct Run {
    const Stage* stage;
    std::function<Picture()> picture;
    /// Takes the stage's answer, and returns the runs that follow from it.
    std::function<std::vector<Run>(Result&&)> then;
  };

  /// Without `done`, the result waits to be taken.
  Request(Executor& executor, Picture picture, Selection selection,
          std::function<void(Result)> done = nullptr);

  const Picture& picture() const { return *picture_; }
  std::shared_ptr<const Picture> shared_picture() const { return picture_; }
  const Selection& selection() const { return selection_; }
  /// Runs may write to separate parts of it at once.
  Result& result() { return result_; }

  /// The job for the first run, which the caller submits. `last` is called after every run has
  /// ended well.
  std::shared_ptr<Job> begin(Run first, std::function<void()> last = nullptr);

  void cancel();
  bool is_done() const;
  void wait(const Model::Watch& watch = nullptr) const;
  /// Waits. Call it once.
  Result take_result();

 private:
  class RunJob;

  std::shared_ptr<Job> make_job(Run run);
  void end_run(const Timing& timing, const std::optional<Error>& failure,
               std::vector<Run> next) noexcept;
  void end() noexcept;

  Executor& executor_;
  std::shared_ptr<const Picture> picture_;
  Selection selection_;
  std::function<void(Result)> done_;
  std::function<void()> last_;
  Result result_;
  std::atomic<bool> is_stopped_ = false;

  mutable std::mutex mutex_;
  mutable std::condition_variable ended_;
  size_t open_runs_ = 1;
  std::optional<Error> failure_;
  Timing timing_;
  bool is_done_ = false;
};

/// Requests in order. Those that are left when it goes are cancelled, and waited for.
struct OpenRequests : std::deque<std::shared_ptr<Request>> {
  OpenRequests() = default;
  OpenRequests(const OpenRequests&) = delete;
  OpenRequests& operator=(const OpenRequests&) = delete;
  ~OpenRequests();

  Result take_first(const Model::Watch& watch = nullptr);
};

}  // namespace inferry
