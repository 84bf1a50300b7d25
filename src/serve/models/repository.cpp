#include "serve/models/repository.hpp"

#include <malloc.h>

#include <utility>

#include "core/fail.hpp"
#include "core/words.hpp"
#include "inferry/system.hpp"

namespace inferry::serve {
namespace {

void give_memory_back() {
  release_idle_memory();
  malloc_trim(0);
}

}  // namespace

Repository::Repository(const std::vector<ServedPath>& paths, const ServerOptions& options)
    : options_(options), locations_(paths) {
  try {
    for (const auto& [name, path] : locations_.list()) {
      const auto fault = refusal_of([&] { load_from(name, path); });
      if (!fault) continue;
      if (locations_.is_named(name) && serving(name).empty())
        throw Error(ErrorCode::invalid_model, fault->what());
      options_.log(fault->what());
    }
    if (serving().empty() && !options.allow_loading && options.poll.count() == 0)
      fail(ErrorCode::not_found, "found no model that can be served");
  } catch (const std::exception&) {
    drop_all();
    throw current_error();
  }
}

Repository::~Repository() { drop_all(); }

void Repository::drop_all() {
  entries_.clear();
  std::unique_lock lock(mutex_);
  freed_.wait(lock, [&] { return alive_ == 0; });
}

void Repository::refuse_name(std::string_view name) const {
  if (const auto entry = entries_.find(name); entry != entries_.end()) {
    const auto& faults = entry->second.faults;
    refuse(Status::not_found, "model '{}' is not loaded: {}", name,
           faults.empty() ? "" : faults[0].reason);
  }
  std::vector<std::string_view> names;
  names.reserve(entries_.size());
  for (const auto& [known, entry] : entries_) names.emplace_back(known);
  refuse(Status::not_found, "{}", unknown_word("model", name, names));
}

ModelHandle Repository::find(std::string_view name, std::string_view version) const {
  const std::scoped_lock lock(mutex_);
  const auto entry = entries_.find(name);
  if (entry == entries_.end() || entry->second.versions.empty()) refuse_name(name);
  const Versions& versions = entry->second.versions;
  if (version.empty()) return versions.rbegin()->second;
  const auto found = versions.find(parse_number<int64_t>(version).value_or(-1));
  if (found != versions.end()) return found->second;
  refuse(Status::not_found, "model '{}' has no version '{}' loaded", name, excerpt(version));
}

std::vector<ModelHandle> Repository::serving(std::string_view name) const {
  const std::scoped_lock lock(mutex_);
  std::vector<ModelHandle> models;
  for (const auto& [known, entry] : entries_) {
    if (!name.empty() && name != known) continue;
    for (const auto& [number, model] : entry.versions) models.push_back(model);
  }
  return models;
}

std::vector<Repository::Listing> Repository::index() const {
  const std::scoped_lock lock(mutex_);
  std::vector<Listing> listings;
  for (const auto& [name, entry] : entries_) {
    for (const auto& [number, model] : entry.versions)
      listings.push_back({name, model->version, ""});
    listings.insert(listings.end(), entry.faults.begin(), entry.faults.end());
  }
  return listings;
}

ModelHandle Repository::load_version(const ServedModel::Origin& origin, const Config& config) {
  const auto start = Clock::now();
  auto loaded = std::make_unique<ServedModel>(origin, config, options_);
  options_.log(formatted("loaded {} version {} on {} in {:.2f} s", origin.name, origin.version,
                         loaded->executor().session().engine(),
                         std::chrono::duration<double>(Clock::now() - start).count()));
  const std::scoped_lock lock(mutex_);
  ++alive_;
  return {loaded.release(), [this](const ServedModel* model) {
            reaper_.post([this, model] {
              delete model;
              give_memory_back();
              const std::scoped_lock counting(mutex_);
              --alive_;
              freed_.notify_all();
            });
          }};
}

/// With nothing serving yet, an older version stands in for one that is broken.
Repository::Entry Repository::load_versions(const std::string& name,
                                            const std::filesystem::path& path) {
  Entry entry;
  std::string trying;
  const auto attempt = [&](const auto& work) {
    if (const auto fault = refusal_of(work)) entry.faults.push_back({name, trying, fault->what()});
  };
  attempt([&] {
    const Config config = read_config(path);
    if (!config.ignored.empty())
      options_.log(
          formatted("{}: these settings have no effect: {}", name, joined(config.ignored)));
    const bool has_fallback = !serving(name).empty();
    for (const auto& [number, files] : versions_of(path)) {
      const bool is_wanted = config.versions.empty()
                                 ? entry.versions.size() < config.latest_versions
                                 : std::ranges::count(config.versions, number) > 0;
      if (!is_wanted || (has_fallback && !entry.faults.empty())) continue;
      trying = std::to_string(number);
      attempt([&] {
        entry.versions.emplace(number, load_version({name, number, path, files}, config));
      });
    }
    if (trying.empty()) fail(ErrorCode::not_found, "it has no version that its policy names");
  });
  return entry;
}

void Repository::load_from(const std::string& name, const std::filesystem::path& path) {
  const size_t files = fingerprint(path);
  Entry entry = load_versions(name, path);
  entry.tried_files = files;
  const auto faults = entry.faults;
  if (const auto old = entries_.find(name);
      !faults.empty() && old != entries_.end() && !old->second.versions.empty()) {
    entry.versions = old->second.versions;
  }
  replace(name, std::move(entry));
  if (!faults.empty()) reject("cannot load {}: {}", name, faults[0].reason);
}

void Repository::replace(const std::string& name, std::optional<Entry> entry) {
  {
    const std::scoped_lock lock(mutex_);
    entries_.erase(name);
    if (entry) entries_.emplace(name, *std::move(entry));
  }
  reaper_.catch_up();
}

void Repository::load(std::string_view name) {
  const Paths paths = locations_.list();
  const auto found = paths.find(name);
  if (found == paths.end())
    refuse(Status::not_found, "the repository has no model '{}'", excerpt(name));
  load_from(found->first, found->second);
}

void Repository::unload(std::string_view name) {
  if (!entries_.contains(name)) refuse_name(name);
  const std::string own(name);
  replace(own, Entry{.versions = {}, .faults = {{own, "", "unloaded"}}, .is_unloaded = true});
  options_.log("unloaded " + own);
}

void Repository::rescan(bool is_routine) {
  Paths paths;
  const auto fault = refusal_of([&] { paths = locations_.list(); });
  const std::string before = std::exchange(last_scan_fault_, fault ? fault->what() : "");
  if (fault) {
    if (!is_routine || before != last_scan_fault_) options_.log(last_scan_fault_);
    return;
  }
  const auto seen = std::exchange(seen_files_, {});
  for (const auto& [name, path] : paths) {
    const size_t files = seen_files_[name] = fingerprint(path);
    const auto entry = entries_.find(name);
    const bool is_current = entry != entries_.end() &&
                            (entry->second.is_unloaded || entry->second.tried_files == files);
    if (is_current || (is_routine && (!seen.contains(name) || seen.at(name) != files))) continue;
    if (const auto failed = refusal_of([&] { load_from(name, path); }))
      options_.log(failed->what());
  }
  for (const Listing& listing : index()) {
    const std::string& name = listing.name;
    if (paths.contains(name) || !entries_.contains(name) || (is_routine && seen.contains(name)))
      continue;
    replace(name, std::nullopt);
    options_.log(formatted("unloaded {}, which has left the repository", name));
  }
}

}  // namespace inferry::serve
