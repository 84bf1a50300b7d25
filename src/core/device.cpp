#include "inferry/device.hpp"

#include <charconv>

#include "core/fail.hpp"

namespace inferry {

std::string to_string(Device device) {
  return device.is_cpu() ? "cpu" : std::format("cuda:{}", device.index);
}

Device parse_device(std::string_view name) {
  if (name == "cpu") return {};
  Device device{.kind = Device::Kind::cuda};
  if (name == "cuda") return device;
  if (constexpr std::string_view kPrefix = "cuda:"; name.starts_with(kPrefix)) {
    const auto [end, error] =
        std::from_chars(name.begin() + kPrefix.size(), name.end(), device.index);
    if (error == std::errc() && end == name.end() && device.index >= 0) return device;
  }
  fail(ErrorCode::invalid_argument, "unknown device '{}' (valid: cpu, cuda, cuda:N)", name);
}

}  // namespace inferry
