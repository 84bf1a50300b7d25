#pragma once

#include <cstddef>
#include <cstdint>
#include <string>
#include <string_view>
#include <tuple>
#include <type_traits>

#include "inferry/export.hpp"

namespace inferry {

enum class DType {
  boolean,
  int8,
  int16,
  int32,
  int64,
  uint8,
  uint16,
  uint32,
  uint64,
  float16,
  bfloat16,
  float32,
  float64,
  bytes,  ///< Each element is a std::string.
};

/// The bit patterns of the half-precision types. `Tensor::cast` converts their values.
struct Float16 {
  uint16_t bits;
};
struct BFloat16 {
  uint16_t bits;
};

/// NumPy's name: "bool", "uint8", "float32"; also "bfloat16" and "bytes".
INFERRY_API std::string_view to_string(DType dtype);
INFERRY_API DType parse_dtype(std::string_view name);
INFERRY_API size_t item_size(DType dtype);

/// The element type of each DType, in the order of the enumeration.
using ElementTypes = std::tuple<bool, int8_t, int16_t, int32_t, int64_t, uint8_t, uint16_t,
                                uint32_t, uint64_t, Float16, BFloat16, float, double, std::string>;

/// The DType whose elements are `T`. Any other `T` fails to compile.
template <class T, size_t kIndex = 0>
constexpr DType dtype_of() {
  if constexpr (std::is_same_v<std::remove_const_t<T>,
                               std::tuple_element_t<kIndex, ElementTypes>>) {
    return static_cast<DType>(kIndex);
  } else {
    return dtype_of<T, kIndex + 1>();
  }
}

}  // namespace inferry
