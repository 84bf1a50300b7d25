#include "inferry/mask.hpp"

#include <numeric>

#include "core/fail.hpp"
#include "tasks/runs.hpp"

namespace inferry {

Mask Mask::of(const Tensor& pixels) {
  if (pixels.rank() != 2 || pixels.size() == 0 || pixels.size() > INT32_MAX) {
    fail(ErrorCode::invalid_argument, "a mask has the shape [height, width], got {}",
         to_string(pixels.shape()));
  }
  const Size size{static_cast<int>(pixels.shape()[0]), static_cast<int>(pixels.shape()[1])};
  const Tensor columns = pixels.cast(DType::boolean).permute({1, 0}).contiguous();
  const auto* inside = static_cast<const uint8_t*>(columns.address());
  RunWriter writer(size);
  for (int64_t index = 0; index < size.area(); ++index) {
    if ((inside[index] != 0) != writer.is_inside()) writer.toggle(index);
  }
  return writer.finish();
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
