#pragma once

// Work that shrinks a network's outputs on the GPU, so that little crosses the bus.

#include "tasks/heads/map_output.hpp"

namespace inferry {

/// Whether it is on a GPU, and holds float32 or float16.
bool can_reduce(const Tensor& output);

/// The best class of each pixel of the original, and an int32 that is not 0 if a score is NaN.
std::vector<Tensor> best_classes_on_gpu(const Tensor& map, const MapOutput& output,
                                        const Mapping& mapping, DType ids);

/// Where a detector's scores are, in an output with some columns for each place.
struct Sieve {
  size_t output = 0;
  bool is_planar = true;  ///< [1, columns, places], or else [1, places, columns].
  int scores = 0;         ///< They follow the four numbers of the box.
  bool keeps_places =
      false;  ///< Dropped places come back as zeros, so that the others do not move.
};

/// `decode` gets the outputs without the places that have no score above the threshold.
Reduction sift_on_gpu(std::span<const Tensor> outputs, const Sieve& sieve, float threshold,
                      const Reduction::Decoder& decode);

}  // namespace inferry
