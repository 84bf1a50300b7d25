#include "runtime/batching.hpp"

#include <algorithm>
#include <utility>

#include "core/fail.hpp"
#include "core/gpu_copies.hpp"
#include "core/thread_pool.hpp"

namespace inferry {
namespace {

using Clock = std::chrono::steady_clock;

struct Member {
  Job* job;
  std::optional<Error>* failure;
  std::vector<Job::Input> inputs;
  int64_t first_row = 0;
  DeviceJob* on_device = nullptr;  // The job, if its batch is on a GPU.

  int64_t rows() const {
    return job->collator() == nullptr || job->shares_batch() ? inputs[0].shape[0] : 1;
  }
  Collator::Tensors held() const { return job->held(); }

  /// Runs a step unless the job has failed or is cancelled, and returns whether it is still alive.
  template <class Step>
  bool attempt(const Step& step) const {
    if (!*failure && JobControl::is_cancelled(*job)) *failure = JobControl::cancellation();
    if (*failure) return false;
    try {
      step();
    } catch (const std::exception&) {
      *failure = current_error();
    }
    return !*failure;
  }

  template <class Step>
  bool attempt(std::chrono::nanoseconds Timing::* stage, const Step& step) const {
    const auto start = Clock::now();
    const bool is_alive = attempt(step);
    JobControl::timing(*job).*stage += Clock::now() - start;
    return is_alive;
  }
};

bool can_share(const Job::Input& first, const Job::Input& second) {
  return first.dtype == second.dtype &&
         std::ranges::equal(std::span(first.shape).subspan(1), std::span(second.shape).subspan(1));
}

void check_rows(const std::vector<Job::Input>& inputs, int64_t fixed_rows) {
  const auto has_same_rows = [&](const Job::Input& input) {
    return !input.shape.empty() && input.shape[0] == inputs[0].shape[0];
  };
  if (inputs.empty() || !std::ranges::all_of(inputs, has_same_rows) || inputs[0].shape[0] < 1) {
    fail(ErrorCode::invalid_argument,
         "a job's inputs must all have the same number of rows, and at least one");
  }
  if (fixed_rows > 0 && inputs[0].shape[0] > fixed_rows) {
    fail(ErrorCode::invalid_argument, "the model's batch size is fixed at {}, got {} rows",
         fixed_rows, inputs[0].shape[0]);
  }
}

std::vector<Tensor> rows_of(std::span<const Tensor> batch, const Member& member) {
  std::vector<Tensor> views;
  views.reserve(batch.size());
  for (const Tensor& tensor : batch)
    views.push_back(tensor.slice(0, member.first_row, member.first_row + member.rows()));
  return views;
}

/// Jobs that run together: those of one shape, or those that their collator can join.
class Group {
 public:
  Group(const Session& session, int64_t fixed_rows, int threads, Turn& turn)
      : session_(&session), fixed_rows_(fixed_rows), threads_(threads), turn_(&turn) {}

  bool accepts(const Member& member, int64_t max_rows) const {
    if (rows_ + member.rows() > max_rows || !member.job->shares_batch() ||
        !members_[0].job->shares_batch() || member.job->collator() != collator() ||
        (member.on_device != nullptr) != is_on_device()) {
      return false;
    }
    if (collator() == nullptr)
      return std::ranges::equal(members_[0].inputs, member.inputs, can_share);
    auto jobs = held();
    jobs.push_back(member.held());
    return collator()->fits(jobs);
  }

  void add(Member member) {
    member.first_row = std::exchange(rows_, rows_ + member.rows());
    members_.push_back(std::move(member));
  }

  void run() {
    std::vector<Tensor> batch;
    try {
      if (collator() != nullptr) {
        infer_collated();
        return;
      }
      std::vector<Tensor> written = allocate();
      is_on_device() ? write_on_device(written) : write(written);
      batch = std::move(written);
      if (!members_.empty()) infer(batch);
    } catch (const std::exception&) {
      const Error error = current_error();
      for (const Member& member : members_) {
        if (members_.size() > 1 && (!batch.empty() || collator() != nullptr)) {
          member.attempt([&] { infer_alone(member, batch); });
        } else {
          member.attempt([&] { throw Error(error); });
        }
      }
    }
  }

 private:
  const Collator* collator() const { return members_[0].job->collator(); }
  bool is_on_device() const { return members_[0].on_device != nullptr; }

  std::vector<Collator::Tensors> held() const {
    std::vector<Collator::Tensors> jobs(members_.size());
    std::ranges::transform(members_, jobs.begin(), &Member::held);
    return jobs;
  }

  std::vector<Tensor> allocate() const {
    const Device device = is_on_device() ? session_->device() : Device();
    std::vector<Tensor> batch;
    for (auto [shape, dtype] : members_[0].inputs) {
      shape[0] = std::max(rows_, fixed_rows_);
      batch.push_back(shape[0] > rows_ ? Tensor::zeros(shape, dtype, device)
                                       : Tensor::empty(shape, dtype, device));
    }
    return batch;
  }

  void write(std::span<const Tensor> batch) {
    for (const Member& member : members_)
      member.attempt(&Timing::preprocess, [&] { member.job->write(rows_of(batch, member)); });
    drop_failed(batch);
  }

  /// Zeroes their rows too, which hold another batch's leftovers.
  void drop_failed(std::span<const Tensor> batch) {
    const auto has_failed = [](const Member& member) { return member.failure->has_value(); };
    for (const Member& member : members_) {
      if (!has_failed(member)) continue;
      for (const Tensor& tensor : rows_of(batch, member))
        tensor.copy_from(Tensor::zeros(tensor.shape(), tensor.dtype(), tensor.device()));
    }
    std::erase_if(members_, has_failed);
  }

  void write_on_device(std::span<const Tensor> batch) {
    for_each_member(&Timing::preprocess,
                    [&](size_t i) { members_[i].job->write(rows_of(batch, members_[i])); });
    drop_failed(batch);
    if (members_.empty()) return;
    std::vector<DeviceJob*> jobs(members_.size());
    std::ranges::transform(members_, jobs.begin(), &Member::on_device);
    const auto start = Clock::now();
    auto failures = jobs[0]->write_together(jobs, threads_);
    for (size_t i = 0; i < members_.size(); ++i) {
      *members_[i].failure = std::move(failures[i]);
      JobControl::timing(*jobs[i]).preprocess += (Clock::now() - start) / std::ssize(jobs);
    }
    drop_failed(batch);
  }

  template <class Step>
  void for_each_member(std::chrono::nanoseconds Timing::* stage, const Step& step) const {
    parallel_for(members_.size(), threads_,
                 [&](size_t i) { members_[i].attempt(stage, [&] { step(i); }); });
  }

  /// The whole batch's reductions are queued before the one wait for them.
  template <class OutputsOf>
  void finish_on_device(const OutputsOf& outputs_of) const {
    std::vector<std::vector<Tensor>> reduced(members_.size());
    for_each_member(&Timing::postprocess, [&](size_t i) {
      reduced[i] = members_[i].on_device->reduce(outputs_of(members_[i]));
    });
    std::vector<Tensor> all;
    std::vector<size_t> starts;
    for (const auto& tensors : reduced) {
      starts.push_back(all.size());
      all.insert(all.end(), tensors.begin(), tensors.end());
    }
    const auto start = Clock::now();
    all = to_host(all);
    // An engine may only have queued its work.
    const auto waited = Clock::now() - start;
    turn_->runs.back().network += waited;
    for (const Member& member : members_) JobControl::timing(*member.job).network += waited;
    for_each_member(&Timing::postprocess, [&](size_t i) {
      members_[i].job->finish(std::span(all).subspan(starts[i], reduced[i].size()));
    });
  }

  std::vector<Tensor> run_network(std::span<const Tensor> batch) const {
    const auto start = Clock::now();
    std::vector<Tensor> outputs = session_->run_in_order(batch);
    const auto elapsed = Clock::now() - start;
    turn_->runs.push_back({rows_, elapsed});
    for (const Member& member : members_) JobControl::timing(*member.job).network = elapsed;
    return outputs;
  }

  void infer_collated() const {
    const auto jobs = held();
    const auto parts = collator()->split(run_network(collator()->join(jobs)), jobs);
    for (size_t i = 0; i < members_.size(); ++i)
      members_[i].attempt(&Timing::postprocess, [&] { members_[i].job->finish(parts.at(i)); });
  }

  void infer(std::span<const Tensor> batch) const {
    const std::vector<Tensor> outputs = run_network(batch);
    const int64_t rows = batch[0].shape()[0];
    const bool is_whole = members_[0].rows() == rows || !members_[0].job->shares_batch();
    for (const Tensor& output : outputs) {
      if (is_whole || (output.rank() > 0 && output.shape()[0] == rows)) continue;
      fail(ErrorCode::invalid_model,
           "an output of shape {} cannot be split among the {} rows of a batch",
           to_string(output.shape()), rows);
    }
    const auto outputs_of = [&](const Member& member) {
      return is_whole ? outputs : rows_of(outputs, member);
    };
    if (is_on_device()) {
      finish_on_device(outputs_of);
      return;
    }
    for (const Member& member : members_)
      member.attempt(&Timing::postprocess, [&] { member.job->finish(outputs_of(member)); });
  }

  /// After the engine failed on the whole batch, finds out whether this member was the cause.
  void infer_alone(const Member& member, std::span<const Tensor> batch) const {
    Group alone(*session_, fixed_rows_, threads_, *turn_);
    alone.add(member);
    if (collator() != nullptr) {
      alone.infer_collated();
      return;
    }
    const std::vector<Tensor> own = alone.allocate();
    const auto from = rows_of(batch, member);
    const auto to = rows_of(own, alone.members_[0]);
    for (size_t i = 0; i < own.size(); ++i) to[i].copy_from(from[i]);
    alone.infer(own);
  }

  const Session* session_;
  int64_t fixed_rows_;
  int threads_;
  Turn* turn_;
  std::vector<Member> members_;
  int64_t rows_ = 0;
};

}  // namespace

Collator::~Collator() = default;
Job::~Job() = default;

bool Job::is_done() const {
  const std::scoped_lock lock(mutex_);
  return done_;
}

const std::optional<Error>& Job::wait() const {
  std::unique_lock lock(mutex_);
  finished_.wait(lock, [&] { return done_; });
  return error_;
}

void JobControl::complete(Job& job, std::optional<Error> error) {
  job.done(error);
  const std::scoped_lock lock(job.mutex_);
  job.error_ = std::move(error);
  job.done_ = true;
  job.finished_.notify_all();
}

int64_t fixed_batch_size(const Session& session) {
  if (session.inputs().empty()) return 0;
  const auto& shape = session.inputs()[0].shape;
  return shape && !shape->empty() ? std::max<int64_t>(shape->front().size, 0) : 0;
}

Turn run_jobs(std::span<const std::shared_ptr<Job>> jobs, const Session& session, int64_t max_rows,
              int threads) {
  const int64_t fixed_rows = fixed_batch_size(session);
  Turn turn;
  turn.failures.resize(jobs.size());
  std::vector<Group> groups;
  for (size_t i = 0; i < jobs.size(); ++i) {
    Member member{.job = jobs[i].get(), .failure = &turn.failures[i], .inputs = {}};
    if (!session.device().is_cpu()) member.on_device = dynamic_cast<DeviceJob*>(member.job);
    JobControl::note_started(*member.job);
    member.attempt(&Timing::preprocess, [&] {
      member.inputs = member.job->prepare();
      if (member.job->collator() == nullptr) {
        check_rows(member.inputs, fixed_rows);
      } else if (member.job->shares_batch()) {
        check_rows(member.inputs, 0);
      }
      const auto group = std::ranges::find_if(
          groups, [&](const Group& open) { return open.accepts(member, max_rows); });
      (group != groups.end() ? *group : groups.emplace_back(session, fixed_rows, threads, turn))
          .add(member);
    });
  }
  for (Group& group : groups) group.run();
  return turn;
}

}  // namespace inferry
