#include "tasks/runs.hpp"

#include <algorithm>
#include <cstring>
#include <map>
#include <numeric>

namespace inferry {
namespace {

/// Calls `change(x, y)` for each pixel that differs from the one above it, row by row.
template <class Id, class Change>
void for_each_change(const Id* ids, Size size, const Change& change) {
  constexpr int kChunk = 16;
  for (int y = 1; y < size.height; ++y) {
    const Id* row = ids + int64_t{y} * size.width;
    const Id* above = row - size.width;
    for (int start = 0; start < size.width; start += kChunk) {
      const int end = std::min(start + kChunk, size.width);
      if (end - start == kChunk &&
          std::memcmp(row + start, above + start, kChunk * sizeof(Id)) == 0)
        continue;
      for (int x = start; x < end; ++x) {
        if (row[x] != above[x]) change(x, y);
      }
    }
  }
}

/// The runs go down the columns, but the map is read along its rows, as it lies in memory.
template <class Id>
std::vector<std::pair<int, Mask>> masks_of(const Id* ids, Size size) {
  std::vector<uint32_t> ends(size.width + 1);
  for_each_change(ids, size, [&](int x, int /*y*/) { ++ends[x + 1]; });
  std::partial_sum(ends.begin(), ends.end(), ends.begin());
  std::vector<std::pair<int, int>> changes(ends.back());
  for_each_change(
      ids, size, [&](int x, int y) { changes[ends[x]++] = {y, ids[int64_t{y} * size.width + x]}; });

  std::map<int, RunWriter> writers;
  std::array<RunWriter*, 256> by_byte{};
  RunWriter* open = nullptr;
  const auto begin_run = [&](int id, int64_t index) {
    RunWriter* other = nullptr;
    RunWriter*& writer = id >= 0 && id < std::ssize(by_byte) ? by_byte[id] : other;
    if (writer == nullptr) writer = &writers.try_emplace(id, size).first->second;
    if (open != nullptr) open->toggle(index);
    open = writer;
    open->toggle(index);
  };
  size_t next = 0;
  for (int x = 0; x < size.width; ++x) {
    const int64_t top = int64_t{x} * size.height;
    begin_run(ids[x], top);
    for (; next < ends[x]; ++next) begin_run(changes[next].second, top + changes[next].first);
  }

  std::vector<std::pair<int, Mask>> masks;
  masks.reserve(writers.size());
  for (auto& [id, writer] : writers) masks.emplace_back(id, writer.finish());
  return masks;
}

}  // namespace

std::vector<std::pair<int, Mask>> masks_by_id(const Tensor& ids) {
  if (ids.rank() != 2 || ids.size() == 0 || ids.size() > INT32_MAX) {
    fail(ErrorCode::invalid_argument, "a mask has the shape [height, width], got {}",
         to_string(ids.shape()));
  }
  const Size size{static_cast<int>(ids.shape()[0]), static_cast<int>(ids.shape()[1])};
  if (ids.dtype() == DType::uint8) return masks_of(ids.contiguous().data<const uint8_t>(), size);
  return masks_of(ids.cast(DType::int32).contiguous().data<const int32_t>(), size);
}

}  // namespace inferry
