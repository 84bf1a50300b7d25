#pragma once

#include <random>

#include "inferry/inferry.hpp"

namespace inferry::test {

class Random {
 public:
  explicit Random(unsigned seed) : engine_(seed) {}

  int between(int low, int high) { return std::uniform_int_distribution(low, high)(engine_); }
  template <class Enum>
  Enum up_to(Enum last) {
    return static_cast<Enum>(between(0, static_cast<int>(last)));
  }
  Size size(int largest) { return {between(1, largest), between(1, largest)}; }

  /// Exactly as large as its shape, so that a sanitizer sees any read past it.
  Tensor noise(const Shape& shape) {
    Tensor tensor = Tensor::empty(shape, DType::uint8);
    for (uint8_t& value : tensor.values<uint8_t>()) value = static_cast<uint8_t>(engine_());
    return tensor;
  }

 private:
  std::mt19937 engine_;
};

template <class T>
std::vector<T> values_of(const Tensor& tensor) {
  const Tensor dense = tensor.cast(dtype_of<T>()).contiguous();
  const auto values = dense.values<const T>();
  return {values.begin(), values.end()};
}

}  // namespace inferry::test
