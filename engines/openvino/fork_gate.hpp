#pragma once

#include <pthread.h>

#include <chrono>
#include <thread>

namespace inferry {

/// While one lives, a fork waits. A child that inherits a lock of TBB's in its held state would
/// hang. No Python object may be dropped under it, since the thread that forks holds the GIL.
class ForkGate {
 public:
  ForkGate() {
    [[maybe_unused]] static const int registered =
        pthread_atfork(close, [] { pthread_rwlock_unlock(&lock_); }, [] { lock_ = kOpen; });
    pthread_rwlock_rdlock(&lock_);
  }
  ForkGate(const ForkGate&) = delete;
  ForkGate& operator=(const ForkGate&) = delete;
  ~ForkGate() { pthread_rwlock_unlock(&lock_); }

 private:
  static void close() {
    pthread_rwlock_wrlock(&lock_);
    // TBB's workers look for more work for about a millisecond, and take locks to fall asleep.
    std::this_thread::sleep_for(std::chrono::milliseconds(5));
  }

  // By default, runs that overlap would keep the fork out for ever.
  static constexpr pthread_rwlock_t kOpen = PTHREAD_RWLOCK_WRITER_NONRECURSIVE_INITIALIZER_NP;
  static inline pthread_rwlock_t lock_ = kOpen;
};

}  // namespace inferry
