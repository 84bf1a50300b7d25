#include "folder_listing.hpp"

#include <dirent.h>

#include <algorithm>
#include <cerrno>
#include <memory>

namespace inferry::cli {

std::optional<FolderListing::Entry> FolderListing::next() {
  if (part_.empty() && has_more_) read_part();
  if (part_.empty()) return std::nullopt;
  Entry entry = std::move(part_.back());
  part_.pop_back();
  latest_ = entry.name;
  return entry;
}

void FolderListing::read_part() {
  has_more_ = false;
  const auto close = [](DIR* open) { closedir(open); };
  const std::unique_ptr<DIR, decltype(close)> folder(opendir(folder_.c_str()));
  if (!folder) throw std::system_error(errno, std::generic_category());
  // A heap of the first names after the latest, with the last of them on top.
  std::vector<Entry> first;
  size_t left = 0;
  errno = 0;
  // NOLINTNEXTLINE(concurrency-mt-unsafe): no other thread has this stream.
  for (const dirent* entry = nullptr; (entry = readdir(folder.get())) != nullptr; errno = 0) {
    const std::string_view name = entry->d_name;
    if (name.starts_with('.') || name <= latest_) continue;
    if (++left > part_size_) {
      if (name > first.front().name) continue;
      std::ranges::pop_heap(first);
      first.pop_back();
    }
    first.push_back({std::string(name), entry->d_type});
    std::ranges::push_heap(first);
  }
  if (errno != 0) throw std::system_error(errno, std::generic_category());
  std::ranges::sort(first, std::greater());
  part_ = std::move(first);
  has_more_ = left > part_size_;
  constexpr size_t kMostFurtherParts = 15;
  part_size_ = std::max(part_size_, left / kMostFurtherParts);
}

}  // namespace inferry::cli
