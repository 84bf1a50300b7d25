#pragma once

#include <list>
#include <map>
#include <memory>
#include <mutex>

#include "preprocess/plan.hpp"

namespace inferry {

/// The plans of one chain for the sizes last seen, bounded in number and bytes. Thread-safe.
class PlanCache {
 public:
  /// `chain` must outlive the cache.
  PlanCache(const Chain& chain, const Limits& limits) : chain_(chain), limits_(limits) {}

  std::shared_ptr<const Plan> get(Size upright, bool may_reduce);

 private:
  using Key = std::tuple<int, int, bool>;
  using Entries = std::list<std::pair<Key, std::shared_ptr<const Plan>>>;

  const Chain& chain_;
  Limits limits_;
  std::mutex mutex_;
  Entries entries_;  // Last used first.
  std::map<Key, Entries::iterator> index_;
  size_t bytes_ = 0;
};

}  // namespace inferry
