#pragma once

#include <chrono>
#include <deque>
#include <map>
#include <mutex>

#include "core/driver.hpp"
#include "inferry/system.hpp"

namespace inferry {

/// Device or pinned memory, kept for reuse. A block may come back while work that is queued on the
/// pool's stream still uses it. Thread-safe, and must outlive its blocks.
class GpuPool {
 public:
  enum class Use {
    in_order,  ///< Only by later work on the pool's stream.
    at_once,   ///< By the host or another stream.
  };

  GpuPool(Driver& driver, Memory kind, Stream stream)
      : driver_(driver), kind_(kind), stream_(stream) {}

  /// Null if there is not enough.
  std::shared_ptr<uint8_t> take(size_t bytes, Use use);
  void release_idle();
  MemoryStats stats();

 private:
  using Clock = std::chrono::steady_clock;

  struct Block {
    void* data = nullptr;
    std::unique_ptr<Event> last_use{};
    Clock::time_point since{};
  };

  Block take_idle(size_t capacity, Use use);
  void give_back(void* data, size_t capacity) noexcept;
  void release_idle_since(Clock::time_point time);

  Driver& driver_;
  Memory kind_;
  Stream stream_;
  std::mutex mutex_;
  std::map<size_t, std::deque<Block>> idle_;  // By capacity, oldest first.
  MemoryStats stats_;
};

}  // namespace inferry
