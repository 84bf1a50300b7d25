#pragma once

#include "preprocess/pipeline.hpp"

namespace inferry {

class Gpu;
class GpuJpegs;

/// Runs a chain on a GPU: each picture is staged by itself, and a batch of them is one launch.
/// Thread-safe.
class DeviceWriter {
 public:
  /// `chain` must outlive it.
  DeviceWriter(const Chain& chain, const PreprocessOptions& options);

  /// Whether the picture is left to the GPU's JPEG decoder.
  bool decodes(const Decoder& decoder) const;
  Staged stage(Prepared picture, uint8_t* slot, Size slot_size) const;
  Failures write(std::span<const Staged> pictures, int threads) const;

 private:
  Failures decode_jpegs(std::span<const Staged> pictures, int threads) const;
  void launch(std::span<const StagedPicture* const> pictures) const;

  const Chain& chain_;
  Gpu& gpu_;
  GpuJpegs* jpegs_;  // Null for exact decoding.
};

}  // namespace inferry
