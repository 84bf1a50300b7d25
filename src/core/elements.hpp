#pragma once

// Walking over tensors of any dtype and strides.

#include <hwy/base.h>

#include <array>
#include <cmath>
#include <limits>
#include <utility>

#include "inferry/tensor.hpp"

namespace inferry {

/// Calls `visitor.operator()<T>()` with the element type of `dtype`.
template <class Visitor>
void visit_dtype(DType dtype, const Visitor& visitor) {
  [&]<size_t... kIndex>(std::index_sequence<kIndex...>) {
    ((static_cast<size_t>(dtype) == kIndex
          ? visitor.template operator()<std::tuple_element_t<kIndex, ElementTypes>>()
          : void()),
     ...);
  }(std::make_index_sequence<std::tuple_size_v<ElementTypes>>());
}

/// Converts one number by the rules of `Tensor::cast`.
template <class To, class From>
To convert_element(From value) {
  if constexpr (std::is_same_v<To, From>) {
    return value;
  } else if constexpr (std::is_same_v<From, Float16>) {
    return convert_element<To>(hwy::F32FromF16(hwy::float16_t::FromBits(value.bits)));
  } else if constexpr (std::is_same_v<From, BFloat16>) {
    return convert_element<To>(hwy::F32FromBF16(hwy::bfloat16_t::FromBits(value.bits)));
  } else if constexpr (std::is_same_v<To, Float16>) {
    return {hwy::BitCastScalar<uint16_t>(hwy::F16FromF64(static_cast<double>(value)))};
  } else if constexpr (std::is_same_v<To, BFloat16>) {
    return {hwy::BitCastScalar<uint16_t>(hwy::BF16FromF64(static_cast<double>(value)))};
  } else if constexpr (std::is_floating_point_v<From> && std::is_integral_v<To> &&
                       !std::is_same_v<To, bool>) {
    using Range = std::numeric_limits<To>;
    if (std::isnan(value)) return 0;
    if (value <= static_cast<From>(Range::min())) return Range::min();
    if (value >= static_cast<From>(Range::max())) return Range::max();
    return static_cast<To>(value);
  } else {
    return static_cast<To>(value);
  }
}

/// A stretch of elements along the innermost axes of two tensors of one shape.
struct ElementRun {
  std::array<int64_t, 2> offset;
  std::array<int64_t, 2> stride;
  int64_t length;
};

/// Calls `visit(run)` for runs that cover both tensors in row-major order.
template <class Visit>
void for_each_run(const Tensor& first, const Tensor& second, const Visit& visit) {
  if (first.size() == 0) return;
  const Shape& shape = first.shape();
  const auto strides = [&](size_t axis) {
    return std::array{first.strides()[axis], second.strides()[axis]};
  };
  ElementRun run{.offset = {0, 0}, .stride = {1, 1}, .length = 1};
  size_t outer = shape.size();
  for (; outer > 0; --outer) {
    if (run.length == 1) {
      run.stride = strides(outer - 1);
    } else if (strides(outer - 1) !=
               std::array{run.stride[0] * run.length, run.stride[1] * run.length}) {
      break;
    }
    run.length *= shape[outer - 1];
  }
  Shape index(outer);
  for (int64_t remaining = first.size(); remaining > 0; remaining -= run.length) {
    visit(run);
    for (size_t axis = outer; axis-- > 0;) {
      index[axis] = (index[axis] + 1) % shape[axis];
      const int64_t steps = index[axis] == 0 ? 1 - shape[axis] : 1;
      for (size_t i = 0; i < 2; ++i) run.offset[i] += steps * strides(axis)[i];
      if (index[axis] != 0) break;
    }
  }
}

/// Calls `visit(element)` in row-major order.
template <class T, class Visit>
void for_each_element(const Tensor& tensor, const Visit& visit) {
  const T* data = tensor.data<const T>();
  for_each_run(tensor, tensor, [&](const ElementRun& run) {
    for (int64_t i = 0; i < run.length; ++i) visit(data[run.offset[0] + i * run.stride[0]]);
  });
}

}  // namespace inferry
