#include "draw/regions.hpp"

#include <algorithm>
#include <cmath>

#include "core/fail.hpp"

namespace inferry::drawing {
namespace {

constexpr int kTint = 108;  // Of 256.
// The owners lie by columns and the pixels by rows. Bands of this many rows keep both in cache.
constexpr int kBand = 32;

/// For each pixel, the number of the last region that has it, counting from 1.
class Owners {
 public:
  Owners(Size size, std::span<const Region> regions)
      : size_(size),
        memory_(Tensor::zeros({size.area()}, DType::uint16)),
        owners_(memory_.data<uint16_t>()) {
    for (size_t i = 0; i < regions.size(); ++i) paint(*regions[i].mask, i + 1);
  }

  /// Past the left or right edge, it is the column at that edge.
  const uint16_t* column(int x) const {
    return owners_ + int64_t{std::clamp(x, 0, size_.width - 1)} * size_.height;
  }

  /// How much of the square around a pixel `owner` has.
  double share(uint16_t owner, int x, int y, int reach) const {
    const int top = std::max(0, y - reach);
    const int bottom = std::min(size_.height, y + reach + 1);
    int64_t count = 0;
    for (int near = x - reach; near <= x + reach; ++near)
      count += std::count(column(near) + top, column(near) + bottom, owner);
    return static_cast<double>(count) / ((bottom - top) * (2 * reach + 1));
  }

 private:
  void paint(const Mask& mask, uint16_t owner) {
    if (mask.size != size_) {
      fail(ErrorCode::invalid_argument, "a mask is {} x {}, but the picture is {} x {}",
           mask.size.width, mask.size.height, size_.width, size_.height);
    }
    int64_t start = 0;
    for (size_t i = 0; i < mask.runs.size(); ++i) {
      const int64_t end = std::min(start + mask.runs[i], size_.area());
      if (i % 2 == 1) std::fill(owners_ + start, owners_ + end, owner);
      start = end;
    }
  }

  Size size_;
  Tensor memory_;
  uint16_t* owners_;
};

}  // namespace

void draw_regions(const Canvas& canvas, std::vector<Region> regions, int line_width) {
  if (regions.empty()) return;
  regions.resize(std::min<size_t>(regions.size(), UINT16_MAX));
  std::ranges::stable_sort(regions, std::greater(),
                           [](const Region& region) { return region.mask->area(); });
  const Size size = canvas.size();
  const Owners owners(size, regions);
  const int reach = line_width / 2 + 1;
  for (int top = 0; top < size.height; top += kBand) {
    const int bottom = std::min(top + kBand, size.height);
    for (int x = 0; x < size.width; ++x) {
      const uint16_t* here = owners.column(x);
      const uint16_t* left = owners.column(x - reach);
      const uint16_t* right = owners.column(x + reach);
      for (int y = top; y < bottom; ++y) {
        const auto [lowest, highest] =
            std::minmax({here[y], left[y], right[y], here[std::max(y - reach, 0)],
                         here[std::min(y + reach, size.height - 1)]});
        if (here[y] > 0) blend(canvas.pixel(x, y), regions[here[y] - 1].color, kTint);
        if (lowest == highest) continue;
        // The share falls evenly across an edge, so it gives a distance that has no stairs.
        const double distance = (owners.share(highest, x, y, reach) - 0.5) * (2 * reach + 1);
        const double covered = std::clamp(line_width / 2.0 + 0.5 - std::abs(distance), 0.0, 1.0);
        blend(canvas.pixel(x, y), regions[highest - 1].color, static_cast<int>(256 * covered));
      }
    }
  }
}

}  // namespace inferry::drawing
