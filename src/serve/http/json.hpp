#pragma once

// Reading JSON, and tensors from it. Only json_requests.cpp includes this, since simdjson is slow
// to compile.

#include <simdjson.h>

#include <cmath>

#include "serve/wire_tensors.hpp"

namespace inferry::serve::http {

using Element = simdjson::dom::element;
using List = simdjson::dom::array;
using Fields = simdjson::dom::object;

/// A parsed object. A thread has one at a time.
class Document {
 public:
  explicit Document(std::string_view json) {
    constexpr size_t kLargestKept = size_t{1} << 18;
    constexpr size_t kMaxDepth = kMaxRank + 8;
    thread_local simdjson::dom::parser kept;
    simdjson::dom::parser& parser = json.size() <= kLargestKept ? kept : own_;
    json = without_bom(json);
    if (parser.max_depth() != kMaxDepth &&
        parser.allocate(json.size(), kMaxDepth) != simdjson::SUCCESS)
      throw std::bad_alloc();
    const auto failure = parser.parse(json.empty() ? "" : json.data(), json.size()).get(root);
    if (failure == simdjson::DEPTH_ERROR) reject("the JSON is nested deeper than {}", kMaxDepth);
    if (failure == simdjson::MEMALLOC) throw std::bad_alloc();
    if (failure == simdjson::INCORRECT_TYPE) reject("the JSON must be an object");
    if (failure != simdjson::SUCCESS)
      reject("the JSON is not valid: {}", simdjson::error_message(failure));
  }

  Fields root;

 private:
  simdjson::dom::parser own_;
};

template <class T>
T as(Element element, std::string_view what) {
  T value{};
  if (element.get(value) == simdjson::SUCCESS) return value;
  reject("{} must be {}", what,
         std::is_same_v<T, List>               ? "a list"
         : std::is_same_v<T, Fields>           ? "an object"
         : std::is_same_v<T, std::string_view> ? "a string"
         : std::is_same_v<T, bool>             ? "true or false"
                                               : "a whole number in range");
}

/// Null counts as absent.
inline std::optional<Element> find(Fields fields, std::string_view key) {
  Element element;
  if (fields[key].get(element) != simdjson::SUCCESS || element.is_null()) return std::nullopt;
  return element;
}

template <class T>
T required(Fields fields, std::string_view key) {
  const auto element = find(fields, key);
  if (!element) reject("'{}' is missing", key);
  return as<T>(*element, key);
}

template <class Visit>
void for_each_leaf(Element element, const Visit& visit) {
  if (List list; element.get(list) == simdjson::SUCCESS) {
    for (const Element child : list) for_each_leaf(child, visit);
  } else {
    visit(element);
  }
}

template <class T>
T value_of(Element leaf) {
  if constexpr (std::is_same_v<T, std::string>) {
    const auto wrapped = leaf.is_object() ? find(as<Fields>(leaf, ""), "b64") : std::nullopt;
    return std::string(as<std::string_view>(wrapped.value_or(leaf), "an element of BYTES"));
  } else if constexpr (std::is_floating_point_v<T>) {
    double real = NAN;
    if (leaf.get(real) == simdjson::SUCCESS || leaf.is_null()) return static_cast<T>(real);
  } else {
    using Range = std::numeric_limits<T>;
    constexpr double kLargestExact = 0x1p53;
    if (bool flag = false; leaf.get(flag) == simdjson::SUCCESS) return flag;
    if (uint64_t natural = 0; leaf.get(natural) == simdjson::SUCCESS) {
      if (natural <= static_cast<uint64_t>(Range::max())) return static_cast<T>(natural);
    } else if (int64_t negative = 0; leaf.get(negative) == simdjson::SUCCESS) {
      if (negative >= static_cast<int64_t>(Range::min())) return static_cast<T>(negative);
    } else if (double real = 0; leaf.get(real) == simdjson::SUCCESS && real == std::floor(real) &&
                                std::abs(real) <= kLargestExact &&
                                real >= static_cast<double>(Range::min()) &&
                                real <= static_cast<double>(Range::max())) {
      return static_cast<T>(real);
    }
  }
  reject("not every value is one of {}", wire_name(dtype_of<T>()));
}

/// From the leaves of `parts`, in order, however they are nested.
inline Tensor tensor_of(std::span<const Element> parts, const Shape& shape, DType dtype,
                        TensorMaker& maker) {
  size_t count = 0;
  for (const Element part : parts) for_each_leaf(part, [&](Element /*leaf*/) { ++count; });
  Tensor tensor;
  visit_plain_type(dtype, [&]<class T>() {
    tensor = maker.empty(shape, dtype_of<T>(), count);
    T* next = tensor.data<T>();
    for (const Element part : parts)
      for_each_leaf(part, [&](Element leaf) { *next++ = value_of<T>(leaf); });
  });
  return tensor.cast(dtype);
}

}  // namespace inferry::serve::http
