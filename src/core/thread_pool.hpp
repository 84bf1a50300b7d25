#pragma once

#include <cstddef>
#include <functional>

namespace inferry {

/// `requested`, or every available core for 0.
int thread_budget(int requested);

/// Runs `task`, which must not throw, on one of the process's threads. Threads start as they are
/// needed, so the caller bounds how many tasks it has running. A forked child gets new threads.
void run_detached(std::function<void()> task);

/// Calls `work(i)` for each i below `count` on up to `threads` threads, the caller's included.
/// After a failure no more calls start, and the exception of the lowest i is rethrown.
void parallel_for(size_t count, int threads, const std::function<void(size_t)>& work);

}  // namespace inferry
