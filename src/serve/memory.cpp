#include "serve/memory.hpp"

#include <cstring>

#include "serve/refusal.hpp"

namespace inferry::serve {
namespace {

constexpr size_t kFirstBlock = size_t{256} << 10;

[[noreturn]] void refuse_size(size_t limit) {
  refuse(Status::too_large, "the request is larger than the limit of {} bytes (--max-body)", limit);
}

}  // namespace

void Charge::resize(int64_t bytes) {
  const int64_t before = bytes_;
  force(bytes);
  if (bytes <= before || budget_->used <= budget_->limit) return;
  force(before);
  refuse(Status::unavailable, "the server is busy: requests hold its {} bytes (--max-queued-bytes)",
         budget_->limit);
}

Body::Body(Budget& budget, int64_t limit, std::optional<uint64_t> expected)
    : charge_(budget), limit_(limit), expected_(expected.value_or(limit)) {
  if (expected_ > limit_) refuse_size(limit_);
}

void Body::append(std::string_view more) {
  if (more.empty()) return;
  const size_t size = size_ + more.size();
  if (size > limit_) refuse_size(limit_);
  if (std::cmp_greater(size, memory_.size())) {
    const auto capacity =
        static_cast<int64_t>(std::max(size, std::min(expected_, std::max(kFirstBlock, 4 * size_))));
    charge_.resize(capacity);
    Tensor grown = Tensor::empty({capacity}, DType::uint8);
    std::ranges::copy(bytes(), static_cast<char*>(grown.address()));
    memory_ = std::move(grown);
  }
  std::memcpy(static_cast<char*>(memory_.address()) + size_, more.data(), more.size());
  size_ = size;
}

Picture picture_of(std::string_view bytes, std::shared_ptr<const void> owner, std::string source) {
  const std::span file(reinterpret_cast<const uint8_t*>(bytes.data()), bytes.size());
  return Picture(Picture::Encoded{file, std::move(owner)}, std::move(source));
}

}  // namespace inferry::serve
