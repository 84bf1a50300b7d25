#include "openvino/pdmodel.hpp"

#include <algorithm>
#include <array>
#include <set>
#include <vector>

#include "core/byte_reader.hpp"

namespace inferry {
namespace {

using protobuf::Field;
using protobuf::find;
using protobuf::find_text;
using protobuf::for_each_field;
using protobuf::Message;

// Field numbers of Paddle's framework.proto.
constexpr uint64_t kProgramBlock = 1;
constexpr uint64_t kBlockVariable = 3;
constexpr uint64_t kBlockOperation = 4;
constexpr uint64_t kOperationOutput = 2;
constexpr uint64_t kOperationType = 3;
constexpr uint64_t kOutputName = 2;
constexpr uint64_t kVariableName = 1;
constexpr std::array<uint64_t, 3> kVariableToTensor = {2, 3, 1};
constexpr uint64_t kTensorDimension = 2;

void append_varint(std::string& text, uint64_t value) {
  for (; value >= 0x80; value >>= 7) text += static_cast<char>(value | 0x80);
  text += static_cast<char>(value);
}

/// The message with each inner message of that number replaced by `change(inner)`.
template <class Change>
std::string rewritten(Message message, uint64_t number, const Change& change) {
  std::string result;
  for_each_field(message, [&](const Field& field) {
    if (field.number != number) {
      result += as_text(field.encoded);
      return;
    }
    const std::string inner = change(field.bytes);
    append_varint(result, number << 3 | 2);
    append_varint(result, inner.size());
    result += inner;
  });
  return result;
}

template <size_t kDepth = 0>
std::string with_open_size(Message message) {
  if constexpr (kDepth < kVariableToTensor.size()) {
    return rewritten(message, kVariableToTensor[kDepth], with_open_size<kDepth + 1>);
  } else {
    std::string result;
    std::vector<uint64_t> sizes;
    for_each_field(message, [&](const Field& field) {
      if (field.number == kTensorDimension) {
        sizes.push_back(field.value);
      } else {
        result += as_text(field.encoded);
      }
    });
    if (sizes.size() != 4 || (sizes[1] != 1 && sizes[1] != 3)) return std::string(as_text(message));
    sizes[2] = sizes[3] = ~uint64_t{0};
    for (const uint64_t size : sizes) {
      append_varint(result, kTensorDimension << 3);
      append_varint(result, size);
    }
    return result;
  }
}

}  // namespace

std::string with_any_picture_size(Message program) {
  return rewritten(program, kProgramBlock, [](Message block) {
    std::set<std::string> inputs;
    for_each_field(block, [&](const Field& field) {
      if (field.number == kBlockOperation && find_text(field.bytes, kOperationType) == "feed")
        inputs.insert(find_text(find(field.bytes, kOperationOutput), kOutputName));
    });
    return rewritten(block, kBlockVariable, [&](Message variable) {
      return inputs.contains(find_text(variable, kVariableName)) ? with_open_size(variable)
                                                                 : std::string(as_text(variable));
    });
  });
}

}  // namespace inferry
