#include "inferry/mask.hpp"

#include <numeric>

#include "core/fail.hpp"
#include "tasks/runs.hpp"

namespace inferry {

Mask Mask::of(const Tensor& pixels) {
  auto [id, mask] = masks_by_id(pixels.cast(DType::boolean).cast(DType::uint8)).back();
  return id == 0 ? RunWriter(mask.size).finish() : std::move(mask);
}

int64_t Mask::area() const {
  int64_t total = 0;
  for (size_t i = 1; i < runs.size(); i += 2) total += runs[i];
  return total;
}

Tensor Mask::to_tensor() const {
  if (std::accumulate(runs.begin(), runs.end(), int64_t{0}) != size.area())
    fail(ErrorCode::invalid_argument, "the mask's runs do not add up to its size");
  const Tensor columns = Tensor::empty({size.width, size.height}, DType::boolean);
  bool* next = columns.data<bool>();
  for (size_t i = 0; i < runs.size(); ++i) next = std::fill_n(next, runs[i], i % 2 == 1);
  return columns.permute({1, 0});
}

// Each number is the run less the one two before it, in five bits a letter, lowest first.
std::string Mask::counts() const {
  std::string text;
  text.reserve(2 * runs.size());
  for (size_t i = 0; i < runs.size(); ++i) {
    int64_t rest = int64_t{runs[i]} - (i > 2 ? runs[i - 2] : 0);
    for (bool has_more = true; has_more;) {
      const int64_t bits = rest & 0x1F;
      rest >>= 5;
      has_more = rest != ((bits & 0x10) != 0 ? -1 : 0);
      text += static_cast<char>('0' + bits + (has_more ? 0x20 : 0));
    }
  }
  return text;
}

}  // namespace inferry
