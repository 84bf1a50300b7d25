#include <format>

#include "core/elements.hpp"

namespace inferry {
namespace {

template <class T>
std::string statistics(const Tensor& tensor) {
  double lowest = std::numeric_limits<double>::infinity();
  double highest = -lowest;
  double sum = 0;
  int64_t nan_count = 0;
  for_each_element<T>(tensor, [&](T element) {
    const auto value = convert_element<double>(element);
    if (std::isnan(value)) {
      ++nan_count;
      return;
    }
    lowest = std::min(lowest, value);
    highest = std::max(highest, value);
    sum += value;
  });
  const auto counted = static_cast<double>(tensor.size() - nan_count);
  const std::string range =
      counted == 0 ? ""
                   : std::format(", min={:g}, mean={:g}, max={:g}", lowest, sum / counted, highest);
  return std::format("{}, nan={}", range, nan_count);
}

}  // namespace

std::string Tensor::summary() const {
  std::string values;
  visit_dtype(dtype_, [&]<class T>() {
    if constexpr (!std::is_same_v<T, std::string>) {
      if (device_.is_cpu() && size() > 0) values = statistics<T>(*this);
    }
  });
  return std::format("Tensor(shape={}, dtype={}, device={}{})", to_string(shape_),
                     to_string(dtype_), to_string(device_), values);
}

}  // namespace inferry
