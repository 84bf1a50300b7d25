#include "tensorrt/cache.hpp"

#include <algorithm>
#include <cstdlib>
#include <format>
#include <fstream>

#include "inferry/error.hpp"
#include "inferry/system.hpp"

namespace inferry {
namespace {

namespace fs = std::filesystem;

fs::path new_folder_beside(const fs::path& entry) {
  std::error_code ignored;
  fs::create_directories(entry.parent_path(), ignored);
  std::string name = entry.native() + ".partial-XXXXXX";
  if (mkdtemp(name.data()) != nullptr) return name;
  throw Error(ErrorCode::engine_unavailable,
              std::format("cannot write to {}; set INFERRY_CACHE to another folder",
                          entry.parent_path().native()));
}

}  // namespace

EngineCache::EngineCache(std::string key)
    : key_(std::move(key)),
      entry_(cache_folder() / "tensorrt" / std::format("{:016x}", std::hash<std::string>()(key_))),
      private_(new_folder_beside(entry_)) {
  std::error_code failure;
  fs::copy(entry_, private_, failure);
  was_found_ = !failure && has_engine();
  if (!was_found_ && !fs::is_empty(private_)) discard();
}

EngineCache::~EngineCache() {
  std::error_code ignored;
  fs::remove_all(private_, ignored);
}

bool EngineCache::has_engine() const {
  return std::ranges::any_of(fs::directory_iterator(private_),
                             [](const auto& file) { return file.path().extension() == ".engine"; });
}

void EngineCache::discard() {
  std::error_code ignored;
  fs::remove_all(private_, ignored);
  fs::rename(entry_, private_, ignored);
  fs::remove_all(private_, ignored);
  fs::create_directory(private_);
  was_found_ = false;
}

void EngineCache::publish() {
  if (was_found_) return;
  std::ofstream(private_ / "key.txt") << key_;
  // A folder never replaces one with files, so the first of several processes wins.
  std::error_code lost;
  fs::permissions(private_, fs::status(entry_.parent_path(), lost).permissions(), lost);
  fs::rename(private_, entry_, lost);
}

}  // namespace inferry
