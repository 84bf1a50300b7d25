#pragma once

// Tensors as the protocol sends them, on either transport.

#include <utility>

#include "serve/request.hpp"

namespace inferry::serve {

/// "FP32".
std::string_view wire_name(DType dtype);
DType parse_wire_name(std::string_view name);

/// Calls `visit.operator()<T>()` with the type that the values of `dtype` travel in when they are
/// not raw bytes. That is float for the half-precision types.
template <class Visit>
void visit_plain_type(DType dtype, const Visit& visit) {
  if (dtype == DType::float16 || dtype == DType::bfloat16) dtype = DType::float32;
  [&]<class... T>() {
    ((dtype == dtype_of<T>() ? visit.template operator()<T>() : void()), ...);
  }.template operator()<bool, int8_t, int16_t, int32_t, int64_t, uint8_t, uint16_t, uint32_t,
                        uint64_t, float, double, std::string>();
}

/// Makes one request's tensors, which together may be no larger than a body.
class TensorMaker {
 public:
  explicit TensorMaker(int64_t limit) : limit_(limit) {}

  /// Refuses unless the shape has `count` elements.
  Tensor empty(const Shape& shape, DType dtype, size_t count);
  /// From little-endian values. An element of bytes is its length in four bytes, and then itself.
  Tensor from_raw(std::string_view raw, const Shape& shape, DType dtype);

 private:
  int64_t limit_;
  int64_t made_ = 0;
};

/// The inverse of `from_raw`.
void append_raw(const Tensor& tensor, std::string& raw);
/// With the contents of its strings.
int64_t bytes_held(const Tensor& tensor);

/// Runs `work`, and names the input in what it throws.
template <class Work>
void about_input(std::string_view name, const Work& work) {
  if (const auto refusal = refusal_of(work))
    refuse(refusal->status, "input '{}': {}", excerpt(name), refusal->what());
}

}  // namespace inferry::serve
