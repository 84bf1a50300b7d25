#include <format>

#include "tasks/model_state.hpp"

namespace inferry {

PictureJob::PictureJob(Picture picture, const Pipeline& pipeline, const Classifier& classifier)
    : picture_(std::move(picture)), pipeline_(pipeline), classifier_(classifier) {}

std::vector<Job::Input> PictureJob::prepare() {
  prepared_ = pipeline_.prepare(picture_);
  result_.width = prepared_.mapping().original.width;
  result_.height = prepared_.mapping().original.height;
  return {{pipeline_.batch_shape(1, prepared_.mapping().output),
           pipeline_.chain().output.format.dtype}};
}

void PictureJob::write(std::span<const Tensor> inputs) {
  pipeline_.write(std::move(prepared_), inputs[0], 0);
}

void PictureJob::finish(std::span<const Tensor> outputs) { result_.classes = classifier_(outputs); }

Result PictureJob::take_result() {
  const auto& error = wait();
  // The caller's memory is let go on the caller's thread: a Python owner would need the GIL.
  prepared_ = {};
  const Picture picture = std::move(picture_);
  result_.source = picture.source();
  if (error)
    result_.error.emplace(
        error->code(),
        std::format("{}{}{}", result_.source, result_.source.empty() ? "" : ": ", error->what()));
  return std::move(result_);
}

}  // namespace inferry
