#include "tasks/detect/suppress.hpp"

#include <algorithm>
#include <map>

namespace inferry {
namespace {

// As in Ultralytics. It bounds the work for a threshold near 0.
constexpr size_t kMaxCandidates = 30'000;

/// Some shapes, a column for each of their numbers, so that the loop over them is vectorised.
template <size_t kNumbers>
class Rivals {
 public:
  using Numbers = std::array<float, kNumbers>;

  void add(const Numbers& shape) {
    for (size_t i = 0; i < kNumbers; ++i) columns_[i].push_back(shape[i]);
  }

  /// Whether any passes both tests. The first has no branches, and rules out most.
  template <class Quick, class Exact>
  bool any(const Quick& may_overlap, const Exact& overlaps) const {
    constexpr size_t kChunk = 64;
    const size_t count = columns_[0].size();
    for (size_t start = 0; start < count; start += kChunk) {
      const size_t end = std::min(start + kChunk, count);
      int hits = 0;
      for (size_t i = start; i < end; ++i) hits += may_overlap(at(i));
      for (size_t i = start; hits > 0 && i < end; ++i) {
        if (may_overlap(at(i)) && overlaps(at(i))) return true;
      }
    }
    return false;
  }

 private:
  Numbers at(size_t index) const {
    Numbers shape;
    for (size_t i = 0; i < kNumbers; ++i) shape[i] = columns_[i][index];
    return shape;
  }

  std::array<std::vector<float>, kNumbers> columns_;
};

/// `is_beaten(candidate, rivals)` also adds to the rivals of the candidate's class.
template <size_t kNumbers, class IsBeaten>
std::vector<Candidate> keep_best(std::vector<Candidate> candidates, const Suppression& settings,
                                 const IsBeaten& is_beaten) {
  const auto is_better = [](const Candidate& a, const Candidate& b) {
    return std::tie(a.score, b.row, b.id) > std::tie(b.score, a.row, a.id);
  };
  const size_t count =
      settings.iou ? std::min(candidates.size(), kMaxCandidates) : candidates.size();
  std::map<int, Rivals<kNumbers>> rivals;
  std::vector<Candidate> kept;
  // The answer is often full long before the end, so they are sorted only as they are needed.
  for (size_t next = 0, sorted = 0; next < count && kept.size() < settings.max_objects; ++next) {
    if (next == sorted) {
      sorted = std::min(std::max<size_t>(4 * sorted, 512), candidates.size());
      const auto start = candidates.begin() + static_cast<ptrdiff_t>(next);
      const auto end = candidates.begin() + static_cast<ptrdiff_t>(sorted);
      std::nth_element(start, end, candidates.end(), is_better);
      std::sort(start, end, is_better);
    }
    const Candidate& candidate = candidates[next];
    if (!settings.iou || !is_beaten(candidate, rivals[settings.agnostic ? 0 : candidate.id]))
      kept.push_back(candidate);
  }
  return kept;
}

float area(const std::array<float, 4>& box) { return (box[2] - box[0]) * (box[3] - box[1]); }

}  // namespace

std::vector<Candidate> suppress(std::vector<Candidate> candidates, const Suppression& settings) {
  const auto limit = static_cast<float>(settings.iou.value_or(1));
  return keep_best<4>(
      std::move(candidates), settings, [&](const Candidate& candidate, Rivals<4>& rivals) {
        auto box = candidate.numbers;
        for (float& edge : box) edge += settings.shift(candidate.id);
        const auto overlaps = [&](const std::array<float, 4>& other) {
          const float width = std::min(box[2], other[2]) - std::max(box[0], other[0]);
          const float height = std::min(box[3], other[3]) - std::max(box[1], other[1]);
          const float shared = width * height;
          return int{width > 0} & int{height > 0} &
                 int{shared > limit * (area(box) + area(other) - shared)};
        };
        if (rivals.any(overlaps, overlaps)) return true;
        rivals.add(box);
        return false;
      });
}

std::vector<Candidate> suppress_rotated(std::vector<Candidate> candidates,
                                        const Suppression& settings,
                                        const std::function<float(const Candidate&)>& angle) {
  // The overlap is 1 less the Hellinger distance, so it passes the limit below this Bhattacharyya
  // distance.
  const auto limit = static_cast<float>(-std::log(1 - std::pow(1 - settings.iou.value_or(1), 2)));
  using Gaussian = std::array<float, 5>;  // x, y, and the covariances xx, yy and xy.
  return keep_best<5>(
      std::move(candidates), settings, [&](const Candidate& candidate, Rivals<5>& rivals) {
        const auto [x, y, width, height] = candidate.numbers;
        const float cos = std::cos(angle(candidate));
        const float sin = std::sin(angle(candidate));
        const float along = width * width / 12;
        const float across = height * height / 12;
        const Gaussian own = {x + settings.shift(candidate.id), y + settings.shift(candidate.id),
                              along * cos * cos + across * sin * sin,
                              along * sin * sin + across * cos * cos, (along - across) * cos * sin};
        // The part of the distance that the centres make, as a fraction.
        const auto apart = [&](const Gaussian& other) {
          const float dx = own[0] - other[0];
          const float dy = own[1] - other[1];
          const float xx = own[2] + other[2];
          const float yy = own[3] + other[3];
          const float xy = own[4] + other[4];
          return std::pair(0.25F * (xx * dy * dy + yy * dx * dx) - 0.5F * xy * dx * dy,
                           xx * yy - xy * xy);
        };
        const auto spread = [](const Gaussian& one) {
          return std::max(one[2] * one[3] - one[4] * one[4], 0.F);
        };
        const bool is_beaten = rivals.any(
            [&](const Gaussian& other) {
              const auto [above, below] = apart(other);
              return int{above < limit * below};
            },
            [&](const Gaussian& other) {
              const auto [above, below] = apart(other);
              return above / below +
                         0.5F * std::log(below / (4 * std::sqrt(spread(own) * spread(other)))) <
                     limit;
            });
        rivals.add(own);
        return is_beaten;
      });
}

}  // namespace inferry
