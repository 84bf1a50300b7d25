#pragma once

#include "image/decoder.hpp"
#include "inferry/preprocess.hpp"
#include "preprocess/plan_cache.hpp"

namespace inferry {

/// A picture whose header is read and whose output size is known.
struct Prepared {
  std::unique_ptr<Decoder> decoder;
  std::shared_ptr<const Plan> plan;
  bool is_for_gpu_decoder = false;

  const Mapping& mapping() const { return plan->mapping; }
};

/// A picture that waits on a GPU for the rest of its batch.
struct StagedPicture;
using Staged = std::shared_ptr<StagedPicture>;
/// For each picture.
using Failures = std::vector<std::optional<Error>>;

class DeviceWriter;

/// Preprocessing one picture at a time, for callers that form batches. Thread-safe. Its errors
/// leave the picture's name to the caller.
class Pipeline {
 public:
  Pipeline(const std::vector<Step>& steps, TensorFormat format, const PreprocessOptions& options);

  const Chain& chain() const { return chain_; }
  Device device() const { return options_.device; }
  Shape batch_shape(size_t count, Size size) const;
  Size output_size(Size upright) const { return plans_.get(upright, false)->mapping.output; }

  Prepared prepare(const Picture& picture) const;
  Tensor allocate(size_t count, Size size) const;
  /// Decodes the picture straight into slot `index` of a tensor from `allocate`. For a GPU it
  /// only stages the picture.
  Staged write(Prepared picture, const Tensor& batch, size_t index) const;
  /// Queues the steps for the staged pictures of one batch.
  Failures write_staged(std::span<const Staged> pictures, int threads) const;

 private:
  Chain chain_;
  PreprocessOptions options_;
  mutable PlanCache plans_;
  std::shared_ptr<const DeviceWriter> on_device_;  // Null on the CPU.
};

/// Where a picture's pixels or file are.
Device device_of(const Picture& picture);

/// The height and width of the pictures in a batch.
Size slot_size(const Tensor& batch, Layout layout);

}  // namespace inferry
