#include "core/gpu_pool.hpp"

#include <algorithm>

#include "core/buffer.hpp"

namespace inferry {
namespace {

constexpr size_t kSmallestBlock = 4096;
// With this much of one size still under queued work, a host that runs ahead waits for the GPU.
constexpr size_t kMostPendingBytes = size_t{128} << 20;
constexpr auto kMaxIdleTime = std::chrono::seconds(30);

}  // namespace

std::shared_ptr<uint8_t> GpuPool::take(size_t bytes, Use use) {
  const size_t capacity = capacity_for(std::max(bytes, kSmallestBlock));
  Block block = take_idle(capacity, use);
  const bool is_new = block.data == nullptr;
  if (is_new) {
    release_idle_since(Clock::now() - kMaxIdleTime);
    block.data = driver_.allocate(kind_, capacity);
    if (block.data == nullptr) return nullptr;
  } else if (use == Use::at_once) {
    block.last_use->wait();
  }
  {
    const std::scoped_lock lock(mutex_);
    stats_.allocations += is_new ? 1 : 0;
    stats_.used_bytes += static_cast<int64_t>(capacity);
    stats_.peak_used_bytes = std::max(stats_.peak_used_bytes, stats_.used_bytes);
  }
  return {static_cast<uint8_t*>(block.data),
          [this, capacity](uint8_t* data) { give_back(data, capacity); }};
}

GpuPool::Block GpuPool::take_idle(size_t capacity, Use use) {
  const std::scoped_lock lock(mutex_);
  auto& blocks = idle_[capacity];
  if (blocks.empty()) return {};
  if (use == Use::at_once && (blocks.size() - 1) * capacity < kMostPendingBytes &&
      !blocks.front().last_use->has_passed()) {
    return {};
  }
  const auto chosen = use == Use::at_once ? blocks.begin() : blocks.end() - 1;
  Block block = std::move(*chosen);
  blocks.erase(chosen);
  stats_.idle_bytes -= static_cast<int64_t>(capacity);
  return block;
}

void GpuPool::give_back(void* data, size_t capacity) noexcept {
  const std::scoped_lock lock(mutex_);
  stats_.used_bytes -= static_cast<int64_t>(capacity);
  try {
    idle_[capacity].push_back({data, driver_.record(stream_), Clock::now()});
    stats_.idle_bytes += static_cast<int64_t>(capacity);
  } catch (const std::exception&) {
    driver_.release(kind_, data);
  }
}

void GpuPool::release_idle_since(Clock::time_point time) {
  std::vector<Block> old;
  {
    const std::scoped_lock lock(mutex_);
    for (auto& [capacity, blocks] : idle_) {
      for (; !blocks.empty() && blocks.front().since <= time; blocks.pop_front()) {
        old.push_back(std::move(blocks.front()));
        stats_.idle_bytes -= static_cast<int64_t>(capacity);
      }
    }
  }
  for (const Block& block : old) {
    block.last_use->wait();
    driver_.release(kind_, block.data);
  }
}

void GpuPool::release_idle() {
  release_idle_since(Clock::now());
  const std::scoped_lock lock(mutex_);
  stats_.peak_used_bytes = stats_.used_bytes;
}

MemoryStats GpuPool::stats() {
  const std::scoped_lock lock(mutex_);
  return stats_;
}

}  // namespace inferry
