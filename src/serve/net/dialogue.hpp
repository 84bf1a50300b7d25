#pragma once

#include <algorithm>
#include <chrono>
#include <functional>
#include <memory>
#include <string>

namespace inferry::serve {

using Clock = std::chrono::steady_clock;

/// A protocol's side of one connection, with no socket: bytes in, bytes out. One thread calls it.
/// Destroying it drops the work that it began.
class Dialogue {
 public:
  Dialogue() = default;
  Dialogue(const Dialogue&) = delete;
  Dialogue& operator=(const Dialogue&) = delete;
  virtual ~Dialogue() = default;

  virtual void receive(std::string_view bytes) = 0;
  /// The next bytes to send, if any. A call also says that all earlier ones have been sent.
  virtual std::string take_output() = 0;
  virtual bool wants_input() const = 0;
  /// Whether to close once there is no more output.
  virtual bool is_over() const = 0;
  /// Called a few times a second, for deadlines.
  virtual void tick(Clock::time_point now) = 0;
  /// Asks it to finish what it has accepted, and then be over.
  virtual void drain() = 0;
};

/// What a dialogue gets from its connection.
struct Link {
  /// Any thread may call it. It runs a task on the dialogue's thread, unless the dialogue has gone.
  std::function<void(std::function<void()>)> post;
  bool is_surplus = false;  ///< The connection is past the limit, and is there to be told so.
};

/// The deadline for a transfer that may not stall, nor go on as a trickle.
class Pace {
 public:
  explicit Pace(Clock::duration patience) : patience_(patience) { restart(); }

  void restart() { deadline_ = Clock::now() + patience_; }
  void advance(size_t bytes) {
    deadline_ =
        std::min(Clock::now() + patience_, deadline_ + kTimePerByte * static_cast<int64_t>(bytes));
  }
  bool is_late(Clock::time_point now) const { return now > deadline_; }
  /// For a client that is between requests, and so holds nothing but its connection.
  bool is_long_idle(Clock::time_point now) const {
    return now > deadline_ + kIdleFactor * patience_;
  }

 private:
  static constexpr std::chrono::microseconds kTimePerByte{100};
  static constexpr int kIdleFactor = 9;

  Clock::duration patience_;
  Clock::time_point deadline_;
};

}  // namespace inferry::serve
