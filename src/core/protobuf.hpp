#pragma once

// Just enough of protobuf's wire format to find a few fields of a model file. Header-only, so that
// engine plug-ins use it too.

#include <cstdint>
#include <optional>
#include <span>
#include <string>

#include "core/byte_reader.hpp"
#include "inferry/error.hpp"

namespace inferry::protobuf {

using Message = std::span<const uint8_t>;

struct Field {
  uint64_t number = 0;
  uint64_t value = 0;  ///< Of an integer.
  Message bytes;       ///< Of a string or a message.
  Message encoded;     ///< The whole field, as it is in the file.
};

[[noreturn]] inline void fail_invalid() {
  throw Error(ErrorCode::invalid_model, "it is cut off, or is not a model of its format");
}

inline Message take(Message& message, uint64_t count) {
  if (count > message.size()) fail_invalid();
  const Message taken = message.first(count);
  message = message.subspan(count);
  return taken;
}

inline uint64_t take_varint(Message& message) {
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
    const Message start = message;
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
    field.encoded = start.first(start.size() - message.size());
    visit(field);
  }
}

/// The last string or message of that number.
inline std::optional<Message> find(std::optional<Message> message, uint64_t number) {
  std::optional<Message> found;
  for_each_field(message.value_or(Message()), [&](const Field& field) {
    if (field.number == number) found = field.bytes;
  });
  return found;
}

/// The last string of that number; empty if there is none.
inline std::string find_text(std::optional<Message> message, uint64_t number) {
  return std::string(as_text(find(message, number).value_or(Message())));
}

}  // namespace inferry::protobuf
