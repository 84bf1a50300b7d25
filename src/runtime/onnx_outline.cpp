#include "runtime/onnx_outline.hpp"

#include <set>

#include "core/byte_reader.hpp"
#include "core/fail.hpp"

namespace inferry {
namespace {

using Message = std::span<const uint8_t>;

// Field numbers of onnx.proto.
constexpr uint64_t kModelGraph = 7;
constexpr uint64_t kModelMetadata = 14;
constexpr uint64_t kGraphInitializer = 5;
constexpr uint64_t kGraphInput = 11;
constexpr uint64_t kGraphOutput = 12;
constexpr uint64_t kTensorName = 8;
constexpr uint64_t kFirst =
    1;  // A value's name, a type's tensor, a shape's dimension, its size, a key.
constexpr uint64_t kSecond =
    2;  // A value's type, a tensor type's shape, a dimension's name, a value.

struct Field {
  uint64_t number = 0;
  uint64_t value = 0;
  Message bytes;
};

[[noreturn]] void fail_invalid() {
  fail(ErrorCode::invalid_model, "it is cut off or is not an ONNX model");
}

Message take(Message& message, uint64_t count) {
  if (count > message.size()) fail_invalid();
  const Message taken = message.first(count);
  message = message.subspan(count);
  return taken;
}

uint64_t take_varint(Message& message) {
  uint64_t value = 0;
  for (int shift = 0; shift < 64; shift += 7) {
    const uint64_t byte = take(message, 1)[0];
    value |= (byte & 0x7F) << shift;
    if (byte < 0x80) return value;
  }
  fail_invalid();
}

template <class Visit>
void for_each_field(Message message, const Visit& visit) {
  while (!message.empty()) {
    const uint64_t key = take_varint(message);
    Field field;
    field.number = key >> 3;
    switch (key & 7) {
      case 0: field.value = take_varint(message); break;
      case 1: take(message, 8); break;
      case 2: field.bytes = take(message, take_varint(message)); break;
      case 5: take(message, 4); break;
      default: fail_invalid();
    }
    visit(field);
  }
}

std::optional<Message> find(std::optional<Message> message, uint64_t number) {
  std::optional<Message> found;
  for_each_field(message.value_or(Message()), [&](const Field& field) {
    if (field.number == number) found = field.bytes;
  });
  return found;
}

std::string text(Message message, uint64_t number) {
  return std::string(as_text(find(message, number).value_or(Message())));
}

Dimension read_dimension(Message message) {
  Dimension dimension{.name = text(message, kSecond)};
  for_each_field(message, [&](const Field& field) {
    if (field.number == kFirst)
      dimension.size = std::max(static_cast<int64_t>(field.value), Dimension::kDynamic);
  });
  return dimension;
}

TensorInfo read_value(Message value) {
  TensorInfo info{.name = text(value, kFirst)};
  if (const auto shape = find(find(find(value, kSecond), kFirst), kSecond)) {
    auto& dimensions = info.shape.emplace();
    for_each_field(*shape, [&](const Field& field) {
      if (field.number == kFirst) dimensions.push_back(read_dimension(field.bytes));
    });
  }
  return info;
}

}  // namespace

OnnxOutline::OnnxOutline(std::span<const uint8_t> file) {
  const auto graph = find(file, kModelGraph);
  if (!graph) fail_invalid();
  for_each_field(file, [&](const Field& field) {
    if (field.number == kModelMetadata)
      metadata[text(field.bytes, kFirst)] = text(field.bytes, kSecond);
  });
  std::set<std::string> weights;
  for_each_field(*graph, [&](const Field& field) {
    if (field.number == kGraphInitializer) weights.insert(text(field.bytes, kTensorName));
    if (field.number == kGraphInput) inputs.push_back(read_value(field.bytes));
    if (field.number == kGraphOutput) outputs.push_back(read_value(field.bytes));
  });
  std::erase_if(inputs, [&](const TensorInfo& input) { return weights.contains(input.name); });
}

}  // namespace inferry
