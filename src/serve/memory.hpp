#pragma once

#include <atomic>
#include <memory>
#include <optional>
#include <string_view>
#include <utility>

#include "inferry/picture.hpp"

namespace inferry::serve {

/// The bytes that all requests and replies under way may hold.
struct Budget {
  int64_t limit = 0;
  std::atomic<int64_t> used = 0;
};

/// A part of the budget, for as long as this lives.
class Charge {
 public:
  explicit Charge(Budget& budget) : budget_(&budget) {}
  Charge(Charge&& other) noexcept
      : budget_(other.budget_), bytes_(std::exchange(other.bytes_, 0)) {}
  Charge& operator=(Charge&&) = delete;
  ~Charge() { force(0); }

  /// Refuses as overload if there is no room.
  void resize(int64_t bytes);
  /// For memory that exists already, such as a reply's.
  void force(int64_t bytes) { budget_->used += bytes - std::exchange(bytes_, bytes); }

 private:
  Budget* budget_;
  int64_t bytes_ = 0;
};

/// A request's bytes. It takes memory as they arrive, not as the client promises them.
class Body {
 public:
  /// It refuses to grow past `limit`. `expected` saves it from growing further than it needs to.
  Body(Budget& budget, int64_t limit, std::optional<uint64_t> expected = std::nullopt);

  std::string_view bytes() const { return {static_cast<const char*>(memory_.address()), size_}; }
  void append(std::string_view more);

 private:
  Charge charge_;
  size_t limit_;
  size_t expected_;
  Tensor memory_;
  size_t size_ = 0;
};

using SharedBody = std::shared_ptr<Body>;

/// Borrows the bytes, which `owner` keeps alive.
Picture picture_of(std::string_view bytes, std::shared_ptr<const void> owner,
                   std::string source = {});

}  // namespace inferry::serve
