#pragma once

#include <chrono>

namespace inferry {

/// Where some work's time went, by the clock.
struct Timing {
  std::chrono::nanoseconds queue{};
  std::chrono::nanoseconds preprocess{};  ///< Decoding included.
  std::chrono::nanoseconds network{};     ///< Of the whole batch that it was in.
  std::chrono::nanoseconds postprocess{};

  Timing& operator+=(const Timing& more) {
    queue += more.queue;
    preprocess += more.preprocess;
    network += more.network;
    postprocess += more.postprocess;
    return *this;
  }
};

}  // namespace inferry
