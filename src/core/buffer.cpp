#include "core/buffer.hpp"

#include <pthread.h>
#include <sanitizer/asan_interface.h>
#include <sys/mman.h>

#include <algorithm>
#include <bit>
#include <chrono>
#include <cstdlib>
#include <mutex>
#include <vector>

#include "core/fail.hpp"
#include "core/gpu.hpp"
#include "inferry/system.hpp"

namespace inferry {
namespace {

using Clock = std::chrono::steady_clock;

constexpr size_t kAlignment = 64;
constexpr size_t kMappedFrom = size_t{256} << 10;
constexpr size_t kHugePage = size_t{2} << 20;
constexpr size_t kMaxIdleBlocks = 512;
constexpr size_t kMaxIdleBytes = size_t{256} << 20;
constexpr auto kMaxIdleTime = std::chrono::seconds(30);

// Large blocks bypass malloc, so that dropping one gives its memory back to the system.
uint8_t* allocate(size_t capacity) {
  if (capacity < kMappedFrom)
    return static_cast<uint8_t*>(std::aligned_alloc(kAlignment, capacity));
  void* data = mmap(nullptr, capacity, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
  if (data == MAP_FAILED) return nullptr;
  if (capacity >= kHugePage) madvise(data, capacity, MADV_HUGEPAGE);
  return static_cast<uint8_t*>(data);
}

void deallocate(uint8_t* data, size_t capacity) {
  ASAN_UNPOISON_MEMORY_REGION(data, capacity);
  if (capacity < kMappedFrom) {
    std::free(data);
  } else {
    munmap(data, capacity);
  }
}

class Pool {
 public:
  /// Never destroyed: tensors may outlive static destructors.
  static Pool& instance() {
    static Pool* const pool = new Pool;
    return *pool;
  }

  uint8_t* take(size_t capacity) {
    const std::scoped_lock lock(mutex_);
    uint8_t* data = nullptr;
    // The newest block is the likeliest to be in the CPU's cache.
    const auto found = std::ranges::find(idle_.rbegin(), idle_.rend(), capacity, &Block::capacity);
    if (found != idle_.rend()) {
      data = found->data;
      idle_.erase(std::next(found).base());
      stats_.idle_bytes -= static_cast<int64_t>(capacity);
    } else {
      data = allocate(capacity);
      if (data == nullptr) fail(ErrorCode::out_of_memory, "cannot allocate {} bytes", capacity);
      ++stats_.allocations;
    }
    stats_.used_bytes += static_cast<int64_t>(capacity);
    stats_.peak_used_bytes = std::max(stats_.peak_used_bytes, stats_.used_bytes);
    return data;
  }

  void give_back(uint8_t* data, size_t capacity) noexcept {
    const auto now = Clock::now();
    const std::scoped_lock lock(mutex_);
    idle_.push_back({.data = data, .capacity = capacity, .since = now});
    stats_.used_bytes -= static_cast<int64_t>(capacity);
    stats_.idle_bytes += static_cast<int64_t>(capacity);
    while (!idle_.empty() && (over_budget() || now - idle_.front().since > kMaxIdleTime))
      drop_oldest();
  }

  MemoryStats stats() {
    const std::scoped_lock lock(mutex_);
    return stats_;
  }

  void release_idle() {
    const std::scoped_lock lock(mutex_);
    while (!idle_.empty()) drop_oldest();
    stats_.peak_used_bytes = stats_.used_bytes;
  }

 private:
  struct Block {
    uint8_t* data;
    size_t capacity;
    Clock::time_point since;
  };

  Pool() {
    idle_.reserve(kMaxIdleBlocks + 1);
    const auto unlock = [] { instance().mutex_.unlock(); };
    pthread_atfork([] { instance().mutex_.lock(); }, unlock, unlock);
  }

  // The largest block does not count, so that a batch of any size is reused.
  bool over_budget() const {
    const auto idle_bytes = static_cast<size_t>(stats_.idle_bytes);
    return idle_.size() > kMaxIdleBlocks ||
           (idle_bytes > kMaxIdleBytes &&
            idle_bytes - std::ranges::max(idle_, {}, &Block::capacity).capacity > kMaxIdleBytes);
  }

  void drop_oldest() {
    deallocate(idle_.front().data, idle_.front().capacity);
    stats_.idle_bytes -= static_cast<int64_t>(idle_.front().capacity);
    idle_.erase(idle_.begin());
  }

  std::mutex mutex_;
  std::vector<Block> idle_;  // Oldest first.
  MemoryStats stats_;
};

}  // namespace

size_t capacity_for(size_t size) {
  const size_t capacity =
      round_up(std::max<size_t>(size, 1), std::max(kAlignment, std::bit_floor(size) / 4));
  return capacity < kHugePage ? capacity : round_up(capacity, kHugePage);
}

Buffer::Buffer(size_t size) : data_(Pool::instance().take(capacity_for(size))), size_(size) {
  ASAN_POISON_MEMORY_REGION(data_, capacity_for(size));
  ASAN_UNPOISON_MEMORY_REGION(data_, size);
}

Buffer::~Buffer() {
  if (data_ == nullptr) return;
  ASAN_POISON_MEMORY_REGION(data_, size_);
  Pool::instance().give_back(data_, capacity_for(size_));
}

MemoryStats memory_stats(Device device) {
  return device.is_cpu() ? Pool::instance().stats() : Gpu::of(device).memory_stats();
}

void release_idle_memory() {
  for (Gpu* gpu : Gpu::in_use()) gpu->release_idle_memory();
  Pool::instance().release_idle();
}

}  // namespace inferry
