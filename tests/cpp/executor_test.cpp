#include "probe_engine.hpp"
#include "support.hpp"

namespace inferry::test {
namespace {

/// Rows that all hold one value. It fails while writing if that value is NaN.
class ValueJob final : public Job {
 public:
  ValueJob(float value, Shape shape) : value_(value), shape_(std::move(shape)) {}

  std::vector<Input> prepare() override { return {{shape_, DType::float32}}; }
  void write(std::span<const Tensor> inputs) override {
    if (std::isnan(value_)) throw Error(ErrorCode::invalid_picture, "not a number");
    std::ranges::fill(inputs[0].values<float>(), value_);
  }
  void finish(std::span<const Tensor> outputs) override { output_ = outputs[0]; }

  /// "right", "wrong", or the code of its failure.
  std::string outcome() const {
    if (const auto& error = wait()) return std::string(to_string(error->code()));
    return output_.shape() == shape_ &&
                   values_of<float>(output_) == std::vector(output_.size(), 2 * value_)
               ? "right"
               : "wrong";
  }

 private:
  float value_;
  Shape shape_;
  Tensor output_;
};

using Jobs = std::vector<std::shared_ptr<Job>>;
using Outcomes = std::vector<std::string>;

std::shared_ptr<Job> job(float value, Shape shape = {1, 2}) {
  return std::make_shared<ValueJob>(value, std::move(shape));
}

Outcomes outcomes(const Jobs& jobs) {
  Outcomes all;
  for (const auto& one : jobs) all.push_back(static_cast<const ValueJob&>(*one).outcome());
  return all;
}

class Scheduling : public testing::Test {
 protected:
  Executor& start(int threads, const ExecutorOptions& options = {},
                  int64_t batch = Dimension::kDynamic) {
    engine_ = std::make_shared<ProbeEngine>(batch);
    register_engine("probe", engine_);
    executor_ = std::make_unique<Executor>(
        ProbeEngine::source(), SessionOptions{.engine = "probe", .threads = threads}, options);
    return *executor_;
  }

  /// Leaves a job stuck in the engine.
  std::shared_ptr<Job> occupy() {
    engine_->hold(true);
    auto stuck = job(1);
    executor_->submit({&stuck, 1});
    engine_->wait_for_runs(1);
    return stuck;
  }

  std::vector<Shape> shapes() const {
    std::vector<Shape> all;
    for (const auto& run : engine_->runs()) all.push_back(run.shape);
    return all;
  }

  std::shared_ptr<ProbeEngine> engine_;
  std::unique_ptr<Executor> executor_;
};

TEST_F(Scheduling, AJobThatIsAloneGetsEveryThread) {
  Executor& executor = start(4);
  for (int i = 0; i < 50; ++i) {
    const Jobs one = {job(1)};
    i % 2 == 0 ? executor.run(one[0]) : executor.submit(one);
    ASSERT_EQ(outcomes(one), Outcomes{"right"});
    ASSERT_EQ(engine_->runs().back().threads, 4);
  }
}

TEST_F(Scheduling, WorkForAllGetsAStreamOnEachThread) {
  Executor& executor = start(4);
  const Jobs jobs = {job(1), job(2), job(3), job(4), job(5)};
  engine_->hold(true);
  executor.submit(jobs);
  engine_->wait_for_runs(4);
  for (const auto& run : engine_->runs()) EXPECT_EQ(run.threads, 1);
  engine_->hold(false);
  EXPECT_EQ(outcomes(jobs), Outcomes(5, "right"));
  EXPECT_EQ(engine_->most_threads_at_once(), 4);
}

TEST_F(Scheduling, BatchesHoldOneShapeAndEachJobGetsItsOwnRows) {
  const Jobs jobs = {job(1, {1, 2}), job(2, {2, 3}), job(3, {3, 2}), job(4, {1, 3}),
                     job(5, {3, 2})};
  start(1, {.max_batch = 5}).submit(jobs);
  EXPECT_EQ(outcomes(jobs), Outcomes(5, "right"));
  EXPECT_EQ(shapes(), (std::vector<Shape>{{4, 2}, {3, 3}, {3, 2}}));
}

TEST_F(Scheduling, AFixedBatchIsFilledUp) {
  const Jobs jobs = {job(1), job(2), job(3), job(4), job(5, {4, 2})};
  start(1, {}, 3).submit(jobs);
  EXPECT_EQ(outcomes(jobs), (Outcomes{"right", "right", "right", "right", "invalid_argument"}));
  EXPECT_EQ(shapes(), (std::vector<Shape>{{3, 2}, {3, 2}}));
}

TEST_F(Scheduling, AFailedSlotSparesTheRest) {
  const Jobs jobs = {job(1), job(NAN), job(-1), job(4)};
  start(1, {.max_batch = 4}).submit(jobs);
  EXPECT_EQ(outcomes(jobs), (Outcomes{"right", "invalid_picture", "engine_failure", "right"}));
}

TEST_F(Scheduling, TheQueueIsBoundedAndACancelledJobNeverRuns) {
  Executor& executor = start(1, {.max_queued = 2});
  const Jobs jobs = {occupy(), job(2), job(3)};
  EXPECT_TRUE(executor.try_submit(jobs[1]));
  EXPECT_TRUE(executor.try_submit(jobs[2]));
  EXPECT_FALSE(executor.try_submit(job(4)));
  jobs[1]->cancel();
  engine_->hold(false);
  EXPECT_EQ(outcomes(jobs), (Outcomes{"right", "cancelled", "right"}));
  EXPECT_EQ(engine_->runs().size(), 2);
}

TEST_F(Scheduling, DestructionCancelsTheQueueAndFinishesWhatRuns) {
  Executor& executor = start(1);
  const Jobs jobs = {occupy(), job(2)};
  executor.submit({&jobs[1], 1});
  const std::jthread releaser([&] {
    jobs[1]->wait();
    engine_->hold(false);
  });
  executor_.reset();
  EXPECT_EQ(outcomes(jobs), (Outcomes{"right", "cancelled"}));
}

void call_at_random(Executor& executor, unsigned seed) {
  Random random(seed);
  for (int round = 0; round < 150; ++round) {
    Jobs jobs(random.between(0, 1) == 0 ? 1 : random.between(1, 20));
    for (auto& one : jobs)
      one = job(static_cast<float>(random.between(0, 9999)),
                {random.between(1, 3), random.between(1, 2)});
    jobs.size() == 1 ? executor.run(jobs[0]) : executor.submit(jobs);
    const bool cancels = random.between(0, 9) == 0;
    if (cancels) jobs.back()->cancel();
    Outcomes all = outcomes(jobs);
    if (cancels && all.back() == "cancelled") all.pop_back();
    ASSERT_EQ(all, Outcomes(all.size(), "right"));
  }
}

TEST_F(Scheduling, ManyCallersGetTheirOwnAnswersWithinTheThreadBudget) {
  Executor& executor = start(3, {.max_batch = 4, .max_queued = 8});
  {
    std::vector<std::jthread> callers;
    callers.reserve(6);
    for (unsigned seed = 0; seed < 6; ++seed)
      callers.emplace_back(call_at_random, std::ref(executor), seed);
  }
  EXPECT_EQ(engine_->most_threads_at_once(), 3);
}

}  // namespace
}  // namespace inferry::test
