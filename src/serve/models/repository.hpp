#pragma once

#include "serve/models/locations.hpp"
#include "serve/models/served_model.hpp"
#include "serve/workers.hpp"

namespace inferry::serve {

/// The models by name. Any thread may look; one at a time may load, unload or rescan. A handle
/// keeps its model alive through any of those, and may be dropped on any thread.
class Repository {
 public:
  struct Listing {
    std::string name;
    std::string version;  ///< Empty if no version was tried.
    std::string reason;   ///< Why it is not serving, or empty.
  };

  /// Throws if a model that was named on its own fails, or if there is nothing to serve.
  Repository(const std::vector<ServedPath>& paths, const ServerOptions& options);
  /// Waits for every handle to be dropped.
  ~Repository();
  Repository(const Repository&) = delete;
  Repository& operator=(const Repository&) = delete;

  /// An empty version is the latest.
  ModelHandle find(std::string_view name, std::string_view version) const;
  /// The oldest version first. An empty name stands for every model.
  std::vector<ModelHandle> serving(std::string_view name = {}) const;
  std::vector<Listing> index() const;

  /// If this throws, what was serving still is.
  void load(std::string_view name);
  void unload(std::string_view name);
  /// With `is_routine`, a change counts only once the files have stayed the same for two calls.
  void rescan(bool is_routine);

 private:
  using Versions = std::map<int64_t, ModelHandle>;
  struct Entry {
    Versions versions;
    std::vector<Listing> faults;
    bool is_unloaded = false;
    size_t tried_files = 0;
  };

  void load_from(const std::string& name, const std::filesystem::path& path);
  Entry load_versions(const std::string& name, const std::filesystem::path& path);
  ModelHandle load_version(const ServedModel::Origin& origin, const Config& config);
  void replace(const std::string& name, std::optional<Entry> entry);
  void drop_all();
  [[noreturn]] void refuse_name(std::string_view name) const;

  const ServerOptions& options_;
  Locations locations_;
  std::map<std::string, size_t> seen_files_;
  std::string last_scan_fault_;

  mutable std::mutex mutex_;
  std::map<std::string, Entry, std::less<>> entries_;
  std::condition_variable freed_;
  size_t alive_ = 0;
  Workers reaper_{1};  // A model cannot be destroyed on one of its own threads.
};

}  // namespace inferry::serve
