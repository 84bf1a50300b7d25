#include "serve/wire_tensors.hpp"

#include <bit>
#include <cstring>

#include "core/words.hpp"

namespace inferry::serve {
namespace {

static_assert(std::endian::native == std::endian::little);

// In the order of DType.
constexpr std::array<std::string_view, 14> kNames = {"BOOL",  "INT8",   "INT16",  "INT32",  "INT64",
                                                     "UINT8", "UINT16", "UINT32", "UINT64", "FP16",
                                                     "BF16",  "FP32",   "FP64",   "BYTES"};

std::string_view take_element(std::string_view& raw) {
  uint32_t length = 0;
  if (raw.size() >= sizeof length) std::memcpy(&length, raw.data(), sizeof length);
  if (raw.size() < sizeof length + length) reject("an element of BYTES is cut off");
  const std::string_view element = raw.substr(sizeof length, length);
  raw.remove_prefix(sizeof length + length);
  return element;
}

}  // namespace

std::string_view wire_name(DType dtype) { return kNames.at(static_cast<size_t>(dtype)); }

DType parse_wire_name(std::string_view name) {
  const auto* found = std::ranges::find(kNames, name);
  if (found == kNames.end()) reject("{}", unknown_word("datatype", name, kNames));
  return static_cast<DType>(found - kNames.begin());
}

Tensor TensorMaker::empty(const Shape& shape, DType dtype, size_t count) {
  if (shape.size() > kMaxRank) reject("a shape has at most {} dimensions", kMaxRank);
  const int64_t size = byte_size(shape, DType::uint8);
  if (std::cmp_not_equal(size, count))
    reject("the shape {} has {} elements, got {}", to_string(shape), size, count);
  made_ += byte_size(shape, dtype);
  if (made_ > limit_)
    refuse(Status::too_large, "the tensors pass the limit of {} bytes (--max-body)", limit_);
  return Tensor::empty(shape, dtype);
}

Tensor TensorMaker::from_raw(std::string_view raw, const Shape& shape, DType dtype) {
  if (dtype == DType::bytes) {
    size_t count = 0;
    for (std::string_view rest = raw; !rest.empty(); ++count) take_element(rest);
    Tensor tensor = empty(shape, dtype, count);
    for (std::string& element : tensor.values<std::string>()) element = take_element(raw);
    return tensor;
  }
  if (raw.size() % item_size(dtype) != 0)
    reject("{} bytes are not a whole number of {}", raw.size(), wire_name(dtype));
  Tensor tensor = empty(shape, dtype, raw.size() / item_size(dtype));
  if (dtype == DType::boolean) {
    std::ranges::transform(raw, tensor.data<bool>(), [](char byte) { return byte != 0; });
  } else {
    std::ranges::copy(raw, static_cast<char*>(tensor.address()));
  }
  return tensor;
}

void append_raw(const Tensor& tensor, std::string& raw) {
  const Tensor dense = tensor.contiguous();
  if (dense.dtype() != DType::bytes) {
    raw += std::string_view(static_cast<const char*>(dense.address()), dense.nbytes());
    return;
  }
  for (const std::string& element : dense.values<const std::string>()) {
    const auto length = static_cast<uint32_t>(element.size());
    raw.append(reinterpret_cast<const char*>(&length), sizeof length);
    raw += element;
  }
}

int64_t bytes_held(const Tensor& tensor) {
  int64_t bytes = tensor.nbytes();
  if (tensor.dtype() != DType::bytes) return bytes;
  for (const std::string& element : tensor.values<const std::string>())
    bytes += std::ssize(element);
  return bytes;
}

}  // namespace inferry::serve
