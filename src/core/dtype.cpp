#include "inferry/dtype.hpp"

#include <array>

#include "core/elements.hpp"
#include "core/words.hpp"

namespace inferry {
namespace {

constexpr std::array<std::string_view, std::tuple_size_v<ElementTypes>> kNames = {
    "bool",   "int8",   "int16",   "int32",    "int64",   "uint8",   "uint16",
    "uint32", "uint64", "float16", "bfloat16", "float32", "float64", "bytes"};

}  // namespace

std::string_view to_string(DType dtype) { return kNames.at(static_cast<size_t>(dtype)); }

DType parse_dtype(std::string_view name) {
  return static_cast<DType>(word_index("dtype", name, kNames));
}

size_t item_size(DType dtype) {
  size_t size = 0;
  visit_dtype(dtype, [&]<class T>() { size = sizeof(T); });
  return size;
}

}  // namespace inferry
