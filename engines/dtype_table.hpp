#pragma once

#include <algorithm>
#include <array>
#include <string>

#include "inferry/dtype.hpp"
#include "inferry/error.hpp"

namespace inferry {

/// An engine's element type for each DType, in the order of that enumeration.
template <class Type>
struct DTypeTable {
  std::array<Type, std::tuple_size_v<ElementTypes>> types;

  Type from(DType dtype) const { return types.at(static_cast<size_t>(dtype)); }

  DType to_dtype(Type type, const std::string& tensor_name) const {
    const auto found = std::ranges::find(types, type);
    if (found != types.end()) return static_cast<DType>(found - types.begin());
    throw Error(ErrorCode::unsupported, "'" + tensor_name + "' has the engine's element type " +
                                            std::to_string(type) + ", which no dtype matches");
  }
};

}  // namespace inferry
