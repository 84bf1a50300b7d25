#include "runtime/onnx_outline.hpp"

#include <algorithm>

#include "core/protobuf.hpp"

namespace inferry {
namespace {

using protobuf::Field;
using protobuf::find;
using protobuf::find_text;
using protobuf::for_each_field;
using protobuf::Message;

// Field numbers of onnx.proto.
constexpr uint64_t kModelVersion = 1;
constexpr uint64_t kModelGraph = 7;
constexpr uint64_t kModelMetadata = 14;
constexpr uint64_t kGraphNode = 1;
constexpr uint64_t kGraphInitializer = 5;
constexpr uint64_t kGraphInput = 11;
constexpr uint64_t kGraphOutput = 12;
constexpr uint64_t kNodeType = 4;
constexpr uint64_t kTensorName = 8;
constexpr uint64_t kTensorExternalData = 13;
constexpr uint64_t kFirst =
    1;  // A value's name, a type's tensor, a shape's dimension, its size, a key.
constexpr uint64_t kSecond =
    2;  // A value's type, a tensor type's shape, a dimension's name, a value.

Dimension read_dimension(Message message) {
  Dimension dimension{.name = find_text(message, kSecond)};
  for_each_field(message, [&](const Field& field) {
    if (field.number == kFirst)
      dimension.size = std::max(static_cast<int64_t>(field.value), Dimension::kDynamic);
  });
  return dimension;
}

TensorInfo read_value(Message value) {
  TensorInfo info{.name = find_text(value, kFirst)};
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
  if (!graph) protobuf::fail_invalid();
  uint64_t version = 0;
  for_each_field(file, [&](const Field& field) {
    if (field.number == kModelVersion) version = field.value;
    if (field.number == kModelMetadata)
      metadata[find_text(field.bytes, kFirst)] = find_text(field.bytes, kSecond);
  });
  std::set<std::string> weights;
  for_each_field(*graph, [&](const Field& field) {
    if (field.number == kGraphNode) ++operators[find_text(field.bytes, kNodeType)];
    if (field.number == kGraphInitializer) {
      weights.insert(find_text(field.bytes, kTensorName));
      for_each_field(field.bytes, [&](const Field& entry) {
        if (entry.number == kTensorExternalData && find_text(entry.bytes, kFirst) == "location")
          weight_files.insert(find_text(entry.bytes, kSecond));
      });
    }
    if (field.number == kGraphInput) inputs.push_back(read_value(field.bytes));
    if (field.number == kGraphOutput) outputs.push_back(read_value(field.bytes));
  });
  const size_t listed =
      std::erase_if(inputs, [&](const TensorInfo& input) { return weights.contains(input.name); });
  // Before version 4 of the format, every weight had to be listed.
  has_overridable_weights = listed > 0 && version >= 4;
}

}  // namespace inferry
