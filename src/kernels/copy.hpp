#pragma once

#include "kernels/team.hpp"

namespace inferry::kernels {

template <class Team>
INFERRY_KERNEL void run_block(const StridedCopy& copy, const Team& team) {
  for_each_item(team, copy.count, [&](int64_t item) {
    int64_t to = 0;
    int64_t from = 0;
    for (int axis = copy.rank - 1; axis >= 0; --axis) {
      const int64_t index = item % copy.shape[axis];
      item /= copy.shape[axis];
      to += index * copy.to_strides[axis];
      from += index * copy.from_strides[axis];
    }
    const auto move = [&](auto element) {
      using Element = decltype(element);
      static_cast<Element*>(copy.to)[to] = static_cast<const Element*>(copy.from)[from];
    };
    switch (copy.item_bytes) {
      case 1: move(uint8_t{}); break;
      case 2: move(uint16_t{}); break;
      case 4: move(uint32_t{}); break;
      default: move(uint64_t{}); break;
    }
  });
}

}  // namespace inferry::kernels
