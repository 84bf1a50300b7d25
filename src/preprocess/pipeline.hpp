#pragma once

#include "image/decoder.hpp"
#include "inferry/preprocess.hpp"
#include "preprocess/plan_cache.hpp"

namespace inferry {

/// A picture whose header is read and whose output size is known.
struct Prepared {
  std::unique_ptr<Decoder> decoder;
  std::shared_ptr<const Plan> plan;

  const Mapping& mapping() const { return plan->mapping; }
};

/// Preprocessing one picture at a time, for callers that form batches. Thread-safe. Its errors
/// leave the picture's name to the caller.
class Pipeline {
 public:
  Pipeline(const std::vector<Step>& steps, TensorFormat format, const PreprocessOptions& options);

  const Chain& chain() const { return chain_; }
  Shape batch_shape(size_t count, Size size) const;
  Size output_size(Size upright) const { return plans_.get(upright, false)->mapping.output; }

  Prepared prepare(const Picture& picture) const;
  Tensor allocate(size_t count, Size size) const;
  /// Decodes the picture straight into slot `index` of a tensor from `allocate`.
  void write(Prepared picture, const Tensor& batch, size_t index) const;

 private:
  Chain chain_;
  PreprocessOptions options_;
  mutable PlanCache plans_;
};

/// The height and width of the pictures in a batch.
Size slot_size(const Tensor& batch, Layout layout);

}  // namespace inferry
