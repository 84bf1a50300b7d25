#pragma once

#include "inferry/executor.hpp"
#include "inferry/model.hpp"
#include "preprocess/pipeline.hpp"
#include "tasks/classify.hpp"

namespace inferry {

/// One picture on its way through a model, which must outlive the work.
class PictureJob final : public Job {
 public:
  PictureJob(Picture picture, const Pipeline& pipeline, const Classifier& classifier);

  std::vector<Input> prepare() override;
  void write(std::span<const Tensor> inputs) override;
  void finish(std::span<const Tensor> outputs) override;

  /// Waits for the job. Call it once.
  Result take_result();

 private:
  Picture picture_;
  const Pipeline& pipeline_;
  const Classifier& classifier_;
  Prepared prepared_;
  Result result_;
};

struct Model::State {
  State(ModelSpec described, const ModelOptions& options);

  std::shared_ptr<PictureJob> make_job(Picture picture) const {
    return std::make_shared<PictureJob>(std::move(picture), pipeline, classifier);
  }

  ModelSpec spec;
  Executor executor;
  Pipeline pipeline;
  Classifier classifier;
};

}  // namespace inferry
