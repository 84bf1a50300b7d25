#pragma once

// Kernels that shrink a network's output before it goes to the host.

#include "kernels/team.hpp"

namespace inferry::kernels {

INFERRY_KERNEL float element(const Table& table, int64_t index) {
  return table.is_half ? from_half(static_cast<const uint16_t*>(table.data)[index])
                       : static_cast<const float*>(table.data)[index];
}

INFERRY_KERNEL float value_at(const Table& table, int64_t place, int column) {
  return element(table,
                 table.is_planar ? column * table.places + place : place * table.columns + column);
}

/// A sample without weight is not read, so that an infinite one does no harm.
template <class SampleAt>
INFERRY_KERNEL float resampled(const ClassMapping::Side& side, int pixel, const SampleAt& sample) {
  float sum = 0;
  for (int tap = 0; tap < side.taps; ++tap) {
    const float weight = side.weights[pixel * side.taps + tap];
    if (weight != 0) sum = fmaf(weight, sample(side.first[pixel] + tap), sum);
  }
  return sum;
}

template <class Team>
INFERRY_KERNEL void run_block(const ClassMapping& map, const Team& team) {
  for_each_item(team, map.scores.places * map.scores.columns, [&](int64_t item) {
    if (std::isnan(element(map.scores, item))) *map.has_nan = 1;
  });
  for_each_item(team, int64_t{map.size.height} * map.size.width, [&](int64_t item) {
    const auto x = static_cast<int>(item % map.size.width);
    const auto y = static_cast<int>(item / map.size.width);
    int best = 0;
    float best_score = -HUGE_VALF;
    for (int id = 0; id < map.scores.columns; ++id) {
      const float score = resampled(map.x, x, [&](int column) {
        return resampled(map.y, y, [&](int64_t row) {
          return value_at(map.scores, row * map.map_width + column, id);
        });
      });
      if (!(score > best_score)) continue;
      best = id;
      best_score = score;
    }
    if (map.has_byte_ids) {
      static_cast<uint8_t*>(map.ids)[item] = static_cast<uint8_t>(best);
    } else {
      static_cast<int32_t*>(map.ids)[item] = best;
    }
  });
}

template <class Team>
INFERRY_KERNEL void run_block(const Sifting& sieve, const Team& team) {
  const Table& table = sieve.table;
  for_each_item(team, table.places, [&](int64_t place) {
    bool is_kept = place == 0;
    for (int column = 0; column < table.columns; ++column) {
      const float value = value_at(table, place, column);
      const bool is_score =
          column >= sieve.first_score && column < sieve.first_score + sieve.scores;
      is_kept |= std::isnan(value) || (is_score && value > sieve.threshold);
    }
    if (!is_kept) return;
    const int64_t row = team.count_up(sieve.found);
    if (row >= sieve.capacity) return;
    sieve.found[1 + row] = static_cast<int32_t>(place);
    for (int column = 0; column < table.columns; ++column)
      sieve.rows[row * table.columns + column] = value_at(table, place, column);
  });
}

}  // namespace inferry::kernels
