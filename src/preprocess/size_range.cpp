#include "preprocess/size_range.hpp"

#include <algorithm>
#include <limits>

#include "inferry/picture.hpp"
#include "preprocess/plan.hpp"

namespace inferry {
namespace {

constexpr int kLeastSide = 32;
constexpr Size kUsualPicture{480, 640};
// Steps that bound the size do so well before the first of these.
constexpr int kLargeSide = 1 << 14;
constexpr int kHugeSide = 1 << 16;

/// Tries pictures whose sides are powers of two up to `longest`. Throws if a size passes all
/// limits.
SizeRange tried_sizes(const Chain& chain, int longest) {
  const Limits none{.max_pixels = std::numeric_limits<int64_t>::max()};
  const Size usual = output_size(chain, kUsualPicture, none);
  SizeRange range{usual, usual, usual};
  for (int height = kLeastSide; height <= longest; height *= 2) {
    for (int width = kLeastSide; width <= longest; width *= 2) {
      try {
        const Size size = output_size(chain, {height, width}, none);
        for (const auto side : {&Size::height, &Size::width}) {
          range.least.*side = std::min(range.least.*side, std::max(size.*side, kLeastSide));
          range.most.*side = std::max(range.most.*side, size.*side);
        }
      } catch (const Error& error) {
        // A picture so thin that nothing is left of it never reaches the network.
        if (error.code() != ErrorCode::invalid_picture) throw;
      }
    }
  }
  return range;
}

}  // namespace

std::optional<SizeRange> size_range(const Chain& chain) {
  try {
    const SizeRange range = tried_sizes(chain, kHugeSide);
    if (range.most == tried_sizes(chain, kLargeSide).most) return range;
  } catch (const Error&) {  // NOLINT(bugprone-empty-catch): some size has no bound.
  }
  return std::nullopt;
}

}  // namespace inferry
