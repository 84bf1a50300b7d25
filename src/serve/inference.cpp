#include "serve/inference.hpp"

#include "serve/binding.hpp"
#include "serve/outputs.hpp"

namespace inferry::serve {
namespace {

// Work this small costs less than waking another thread for it.
constexpr int64_t kInlineNanoseconds = 50'000;
constexpr int64_t kInlineBytes = 4096;

using OnStop = std::stop_callback<std::function<void()>>;

/// A request on its way: its place in the model's queue, its memory and its reply.
class Flight {
 public:
  Flight(Request& request, ModelHandle handle, Budget& budget, Done done)
      : model(std::move(handle)),
        reply{.model = model->name, .version = model->version, .id = std::move(request.id)},
        charge_(budget),
        done_(std::move(done)) {}

  void board(const Bound& bound) {
    charge_.resize(bound.bytes);
    places_ = std::max(bound.pictures, 1);
    const int ahead = model->under_way.fetch_add(places_);
    if (ahead > 0 && ahead + places_ > model->max_under_way)
      refuse(Status::unavailable, "model '{}' is busy: its queue is full", model->name);
  }

  void land(int64_t rows) noexcept {
    model->under_way -= places_;
    charge_.force(0);
    const auto elapsed = Clock::now() - start_;
    if (const auto& fault = rows > 0 || reply.refusal ? reply.refusal : reply.first_failure) {
      model->statistics.add_failure(elapsed, fault->status);
    } else {
      model->statistics.add_success(elapsed, reply.timing, rows);
    }
    std::exchange(done_, nullptr)(std::move(reply));
  }

  const ModelHandle model;
  Reply reply;

 private:
  Clock::time_point start_ = Clock::now();
  int places_ = 0;
  Charge charge_;
  Done done_;
};

/// A request whose reply is tensors.
class TensorJob final : public Job {
 public:
  TensorJob(std::shared_ptr<Flight> flight, Bound&& bound, const std::stop_token& stop)
      : flight_(std::move(flight)),
        model_(*flight_->model),
        inputs_(std::move(bound.inputs)),
        on_stop_(stop, [this] { cancel(); }) {}

  bool shares_batch() const override { return model_.signature.merges; }
  const Collator* collator() const override { return model_.collator.get(); }
  std::vector<Tensor> held() const override { return tensors_; }

  std::vector<Input> prepare() override {
    std::vector<Input> shapes;
    for (const serve::Input& input : std::exchange(inputs_, {})) {
      const Tensor& tensor = tensors_.emplace_back(
          input.pictures.empty() ? input.tensor : (*model_.preprocess)(input.pictures).pixels);
      shapes.push_back({tensor.shape(), tensor.dtype()});
    }
    if (model_.signature.has_batch) rows_ = shapes[0].shape[0];
    return shapes;
  }

  void write(std::span<const Tensor> inputs) override {
    for (size_t i = 0; i < inputs.size(); ++i) inputs[i].copy_from(tensors_[i]);
  }

  void finish(std::span<const Tensor> outputs) override {
    Reply& reply = flight_->reply;
    reply.refusal = refusal_of([&] { fill_outputs(reply.outputs, outputs, model_.signature); });
  }

  void done(const std::optional<Error>& failure) noexcept override {
    const Timing& spent = flight_->reply.timing = timing();
    const int64_t cost = (spent.preprocess + spent.network + spent.postprocess).count();
    model_.recent_cost = std::max(cost, model_.recent_cost * 7 / 8);
    if (failure) flight_->reply.refusal.emplace(*failure);
    tensors_.clear();
    flight_->land(rows_);
  }

 private:
  std::shared_ptr<Flight> flight_;
  const ServedModel& model_;
  std::vector<serve::Input> inputs_;
  std::vector<Tensor> tensors_;
  int64_t rows_ = 1;
  OnStop on_stop_;
};

/// A request whose reply is an answer for each picture.
class Answers : public std::enable_shared_from_this<Answers> {
 public:
  Answers(std::shared_ptr<Flight> flight, size_t count)
      : flight_(std::move(flight)),
        texts_(Tensor::empty({static_cast<int64_t>(count)}, DType::bytes)),
        open_(count + 1) {}

  /// Throws for bad filters, in which case nothing has begun.
  void submit(std::vector<Picture> pictures, const Filters& filters, const std::stop_token& stop) {
    std::vector<std::function<void()>> cancels;
    for (size_t i = 0; i < pictures.size(); ++i) {
      try {
        cancels.push_back(flight_->model->model->submit(
            std::move(pictures[i]), filters,
            [self = shared_from_this(), i](const Result& result) { self->take(i, result); }));
      } catch (const std::exception&) {
        if (i == 0) throw;
        Result failed;
        failed.error.emplace(ErrorCode::out_of_memory, "the server is out of memory");
        take(i, failed);
      }
    }
    on_stop_.emplace(stop, [cancels = std::move(cancels)] {
      for (const auto& cancel : cancels) cancel();
    });
    close_one(std::unique_lock(mutex_));
  }

 private:
  void take(size_t index, const Result& result) noexcept {
    const auto start = Clock::now();
    const auto fault = refusal_of([&] { texts_.data<std::string>()[index] = result.to_json(); });
    std::unique_lock lock(mutex_);
    Reply& reply = flight_->reply;
    reply.timing += result.timing;
    reply.timing.postprocess += Clock::now() - start;
    if (fault) reply.refusal = fault;
    if (result.error && !reply.first_failure) reply.first_failure.emplace(*result.error);
    if (!result.error) ++answered_;
    close_one(std::move(lock));
  }

  void close_one(std::unique_lock<std::mutex> lock) {
    if (--open_ > 0) return;
    lock.unlock();
    flight_->reply.has_answers = true;
    flight_->reply.outputs[0].tensor = std::move(texts_);
    flight_->land(answered_);
  }

  std::shared_ptr<Flight> flight_;
  Tensor texts_;
  std::mutex mutex_;
  size_t open_;  // The pictures, and the call that submits them.
  int64_t answered_ = 0;
  std::optional<OnStop> on_stop_;
};

}  // namespace

void infer(Request request, const ModelHandle& model, const ServerLimits& limits, Budget& budget,
           const std::stop_token& stop, Done done) {
  const auto flight = std::make_shared<Flight>(request, model, budget, std::move(done));
  auto refusal = refusal_of([&] {
    Bound bound = bind_request(request, *model, limits);
    flight->board(bound);
    auto& outputs = flight->reply.outputs = std::move(request.outputs);
    if (bound.wants_answers) {
      if (outputs.empty()) outputs.push_back({.name = std::string(kResultOutput)});
      std::make_shared<Answers>(flight, bound.pictures)
          ->submit(std::move(bound.inputs[0].pictures), request.filters, stop);
      return;
    }
    const bool is_tiny = bound.pictures == 0 && bound.bytes <= kInlineBytes &&
                         model->recent_cost < kInlineNanoseconds;
    const std::shared_ptr<Job> job = std::make_shared<TensorJob>(flight, std::move(bound), stop);
    if (!is_tiny || !model->executor().try_run(job)) model->executor().enqueue({&job, 1});
  });
  if (!refusal) return;
  flight->reply.refusal = std::move(refusal);
  flight->land(0);
}

}  // namespace inferry::serve
