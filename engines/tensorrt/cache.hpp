#pragma once

#include <filesystem>
#include <string>

namespace inferry {

/// One entry of the cache of compiled engines. ONNX Runtime writes its files in place, so it only
/// ever sees a private copy, and an entry appears by a rename: whole, or not at all.
class EngineCache {
 public:
  /// `key` is text that changes with everything that the engines depend on.
  explicit EngineCache(std::string key);
  EngineCache(const EngineCache&) = delete;
  EngineCache& operator=(const EngineCache&) = delete;
  ~EngineCache();

  /// For ONNX Runtime, with the entry's files if there are any.
  const std::filesystem::path& folder() const { return private_; }
  bool was_found() const { return was_found_; }
  bool has_engine() const;

  /// Drops the entry, and empties the folder.
  void discard();
  /// Makes the folder the entry, unless there is one by now.
  void publish();

 private:
  std::string key_;
  std::filesystem::path entry_;
  std::filesystem::path private_;
  bool was_found_ = false;
};

}  // namespace inferry
