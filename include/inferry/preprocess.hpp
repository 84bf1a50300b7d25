#pragma once

#include <filesystem>
#include <memory>
#include <span>
#include <vector>

#include "inferry/geometry.hpp"
#include "inferry/picture.hpp"
#include "inferry/steps.hpp"

namespace inferry {

enum class Decode {
  exact,
  /// Lets a JPEG decode on the GPU, or at a reduced scale that is still twice the size it is
  /// resized to.
  fast,
};

INFERRY_API Decode parse_decode(std::string_view name);

struct PreprocessOptions {
  int threads = 0;  ///< 0 is every core.
  Decode decode = Decode::exact;
  Limits limits{};
  Device device{};  ///< Where the steps run and the batch lies.
};

struct INFERRY_API Batch {
  Tensor pixels;
  Layout layout = Layout::nchw;
  std::vector<Mapping> mappings;  ///< One for each picture.

  /// int64 of shape [pictures, height, width]: 1 on a picture and 0 on its padding.
  Tensor mask() const;
};

class Pipeline;

/// Turns pictures into a model's input. Copies share their cached plans; threads may share one.
class INFERRY_API Preprocess {
 public:
  explicit Preprocess(const std::vector<Step>& steps, TensorFormat format = {},
                      const PreprocessOptions& options = {});
  /// From any supported config file, or a folder with one.
  static Preprocess from_config(const std::filesystem::path& path,
                                const PreprocessOptions& options = {});

  /// Throws for the first picture that fails, and where sizes differ and no step pads to the batch.
  /// On a GPU the work is queued, in order with `stream`.
  Batch operator()(std::span<const Picture> pictures, Stream stream = {}) const;
  Batch operator()(const Picture& picture) const { return (*this)(std::span(&picture, 1)); }

 private:
  std::shared_ptr<const Pipeline> pipeline_;
  int threads_;
};

}  // namespace inferry
