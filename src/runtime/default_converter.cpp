#include "core/elements.hpp"
#include "core/fail.hpp"
#include "core/words.hpp"
#include "runtime/converters.hpp"

namespace inferry {
namespace {

bool is_integer(DType dtype) { return dtype >= DType::int8 && dtype <= DType::uint64; }
bool is_float(DType dtype) { return dtype >= DType::float16 && dtype <= DType::float64; }

template <class T>
constexpr bool kIsInteger = std::is_integral_v<T> && !std::is_same_v<T, bool>;

void check_integers_fit(const Tensor& tensor, DType dtype) {
  int64_t lowest = 0;
  uint64_t highest = 0;
  visit_dtype(tensor.dtype(), [&]<class From>() {
    if constexpr (kIsInteger<From>) {
      for_each_element<From>(tensor, [&](From value) {
        if (std::cmp_less(value, lowest)) lowest = convert_element<int64_t>(value);
        if (std::cmp_greater(value, highest)) highest = convert_element<uint64_t>(value);
      });
    }
  });
  visit_dtype(dtype, [&]<class To>() {
    if constexpr (kIsInteger<To>) {
      if (std::in_range<To>(lowest) && std::in_range<To>(highest)) return;
      fail(ErrorCode::invalid_argument, "expected {}, got {} with the value {}, which does not fit",
           to_string(dtype), to_string(tensor.dtype()),
           std::in_range<To>(lowest) ? std::to_string(highest) : std::to_string(lowest));
    }
  });
}

std::string shape_string(const std::vector<Dimension>& shape) {
  std::vector<std::string> sizes;
  sizes.reserve(shape.size());
  for (const Dimension& dimension : shape) {
    const std::string name = dimension.name.empty() ? "?" : dimension.name;
    sizes.push_back(dimension.size == Dimension::kDynamic ? name : std::to_string(dimension.size));
  }
  return "[" + joined(sizes) + "]";
}

}  // namespace

std::string type_string(const TensorInfo& info) {
  return std::format("{} {}", info.dtype ? to_string(*info.dtype) : "any dtype",
                     info.shape ? shape_string(*info.shape) : "of any shape");
}

void check_shape(const Shape& shape, const TensorInfo& info) {
  if (!info.shape || std::ranges::equal(*info.shape, shape, &Dimension::accepts)) return;
  fail(ErrorCode::invalid_argument, "expected shape {}, got {}", shape_string(*info.shape),
       to_string(shape));
}

void check_lossless(const Tensor& tensor, DType dtype) {
  const DType from = tensor.dtype();
  if (from == dtype || (is_float(from) && is_float(dtype) && item_size(from) < item_size(dtype)))
    return;
  // Integers where floats are expected are usually pixels that nobody normalised.
  if (!is_integer(from) || !is_integer(dtype)) {
    fail(ErrorCode::invalid_argument, "expected {}, got {}", to_string(dtype), to_string(from));
  }
  check_integers_fit(tensor, dtype);
}

Tensor to_engine_tensor(const Tensor& given, const TensorInfo& input) {
  check_shape(given.shape(), input);
  const DType dtype = input.dtype.value_or(given.dtype());
  if (dtype == given.dtype()) return given.contiguous();
  check_lossless(given, dtype);
  return given.cast(dtype);
}

Tensor buffer_view(const Tensor& buffer, const Shape& shape) {
  if (buffer.shape() == shape) return buffer;
  const int64_t size = byte_size(shape, DType::uint8);
  if (buffer.size() < size) {
    fail(ErrorCode::invalid_argument, "its shape {} needs a buffer of {} elements, got {}",
         to_string(shape), size, buffer.size());
  }
  return buffer.reshape({buffer.size()}).slice(0, 0, size).reshape(shape);
}

Tensor into_buffer(const Tensor& output, const Tensor& buffer) {
  Tensor view = buffer_view(buffer, output.shape());
  if (view.address() == output.address() && view.dtype() == output.dtype() &&
      view.strides() == output.strides())
    return view;
  const Tensor reachable = view.device().is_cpu() ? output.to({}) : output;
  check_lossless(reachable, view.dtype());
  view.copy_from(reachable);
  return view;
}

}  // namespace inferry
