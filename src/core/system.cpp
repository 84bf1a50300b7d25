#include "inferry/system.hpp"

#include <sched.h>

#include <algorithm>
#include <cmath>
#include <filesystem>
#include <fstream>
#include <limits>
#include <string>
#include <thread>

#include "core/environment.hpp"

namespace inferry {
namespace {

constexpr double kUnlimited = std::numeric_limits<double>::infinity();

double quota(std::istream& time_allowed, std::istream& period) {
  double allowed = 0;
  double out_of = 0;
  // "max" fails to parse and -1 is negative: neither is a limit.
  return time_allowed >> allowed && period >> out_of && allowed > 0 ? allowed / out_of : kUnlimited;
}

double cgroup_cores() {
  const std::filesystem::path root = "/sys/fs/cgroup";
  std::ifstream v1_allowed(root / "cpu/cpu.cfs_quota_us");
  std::ifstream v1_period(root / "cpu/cpu.cfs_period_us");
  double cores = quota(v1_allowed, v1_period);

  std::ifstream groups("/proc/self/cgroup");
  for (std::string line; std::getline(groups, line);) {
    if (!line.starts_with("0::")) continue;
    // In cgroup v2 each ancestor's limit applies too.
    std::filesystem::path group = root;
    for (const auto& part : std::filesystem::path(line.substr(3))) {
      group /= part.relative_path();
      std::ifstream limit(group / "cpu.max");
      cores = std::min(cores, quota(limit, limit));
    }
  }
  return cores;
}

}  // namespace

std::string_view version() { return INFERRY_VERSION; }

std::filesystem::path cache_folder() {
  if (auto folder = environment_value("INFERRY_CACHE"); !folder.empty()) return folder;
  const std::filesystem::path caches = environment_value("XDG_CACHE_HOME");
  return (caches.empty() ? std::filesystem::path(environment_value("HOME")) / ".cache" : caches) /
         "inferry";
}

int available_cores() {
  static const double quota_cores = std::ceil(cgroup_cores());
  cpu_set_t allowed;
  const double cores = sched_getaffinity(0, sizeof allowed, &allowed) == 0
                           ? CPU_COUNT(&allowed)
                           : static_cast<int>(std::thread::hardware_concurrency());
  return static_cast<int>(std::max(1.0, std::min(cores, quota_cores)));
}

}  // namespace inferry
