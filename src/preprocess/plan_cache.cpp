#include "preprocess/plan_cache.hpp"

namespace inferry {
namespace {

constexpr size_t kMaxPlans = 512;
constexpr size_t kMaxBytes = size_t{16} << 20;

}  // namespace

std::shared_ptr<const Plan> PlanCache::get(Size upright, bool may_reduce) {
  const Key key{upright.height, upright.width, may_reduce};
  std::unique_lock lock(mutex_);
  if (const auto found = index_.find(key); found != index_.end()) {
    entries_.splice(entries_.begin(), entries_, found->second);
    return found->second->second;
  }
  lock.unlock();
  auto plan = std::make_shared<const Plan>(chain_, upright, may_reduce, limits_);
  lock.lock();
  if (index_.contains(key)) return plan;
  entries_.emplace_front(key, plan);
  index_.emplace(key, entries_.begin());
  bytes_ += plan->table_bytes();
  while (entries_.size() > kMaxPlans || bytes_ > kMaxBytes) {
    bytes_ -= entries_.back().second->table_bytes();
    index_.erase(entries_.back().first);
    entries_.pop_back();
  }
  return plan;
}

}  // namespace inferry
