#include "serve/http/json_replies.hpp"

#include <cmath>

#include "core/words.hpp"
#include "serve/wire_tensors.hpp"

namespace inferry::serve::http {
namespace {

template <class T>
void append_value(const T& value, std::string& json) {
  if constexpr (std::is_same_v<T, std::string>) {
    if (as_utf8(value) != value)
      reject("an output is not UTF-8 text, so ask for it as binary data");
    json += json_string(value);
  } else if constexpr (std::is_same_v<T, bool>) {
    json += value ? "true" : "false";
  } else if (std::isfinite(value)) {
    std::array<char, 32> digits;
    json.append(digits.data(), std::to_chars(digits.begin(), digits.end(), value).ptr);
  } else {
    json += "null";
  }
}

template <class T>
void append_nested(const T*& next, std::span<const int64_t> shape, std::string& json) {
  if (shape.empty()) {
    append_value(*next++, json);
    return;
  }
  json += '[';
  for (int64_t i = 0; i < shape[0]; ++i) {
    if (i > 0) json += ',';
    append_nested(next, shape.subspan(1), json);
  }
  json += ']';
}

void append_tensor(const Tensor& tensor, bool is_flat, std::string& json) {
  visit_plain_type(tensor.dtype(), [&]<class T>() {
    const Tensor plain = tensor.cast(dtype_of<T>()).contiguous();
    const T* next = plain.data<const T>();
    append_nested(next, is_flat || plain.size() == 0 ? Shape{plain.size()} : plain.shape(), json);
  });
}

/// A prediction for each row if the outputs have the same rows, and else one of them all.
void append_predictions(const std::vector<Output>& outputs, std::string& json) {
  const auto rows_of = [](const Output& output) {
    return output.tensor.rank() > 0 && output.tensor.size() > 0 ? output.tensor.shape()[0] : 0;
  };
  const int64_t rows = outputs.empty() ? 0 : rows_of(outputs[0]);
  const bool has_rows = rows > 0 && std::ranges::all_of(outputs, [&](const Output& output) {
                          return rows_of(output) == rows;
                        });
  const bool is_named = outputs.size() != 1;
  for (int64_t row = 0; row < (has_rows ? rows : 1); ++row) {
    if (row > 0) json += ',';
    if (is_named) json += '{';
    for (const Output& output : outputs) {
      if (&output != outputs.data()) json += ',';
      if (is_named) json += json_string(output.name) + ':';
      append_tensor(has_rows ? output.tensor.select(0, row) : output.tensor, false, json);
    }
    if (is_named) json += '}';
  }
}

std::string timing_field(const Timing& timing) {
  const auto in_ms = [](std::chrono::duration<double, std::milli> time) { return time.count(); };
  return formatted(
      "Server-Timing: queue;dur={:.3f}, preprocess;dur={:.3f}, network;dur={:.3f}, "
      "postprocess;dur={:.3f}\r\n",
      in_ms(timing.queue), in_ms(timing.preprocess), in_ms(timing.network),
      in_ms(timing.postprocess));
}

}  // namespace

Response infer_response(const Reply& reply, bool is_binary) {
  Response response;
  std::string& json = response.body;
  json = "{\"model_name\":" + json_string(reply.model) +
         ",\"model_version\":" + json_string(reply.version);
  if (!reply.id.empty()) json += ",\"id\":" + json_string(reply.id);
  json += ",\"outputs\":[";
  std::string binary;
  bool has_binary = false;
  for (const Output& output : reply.outputs) {
    const Tensor& tensor = output.tensor;
    if (&output != reply.outputs.data()) json += ',';
    json += "{\"name\":" + json_string(output.name) +
            ",\"datatype\":" + json_string(wire_name(tensor.dtype())) + ",\"shape\":";
    const int64_t* sizes = tensor.shape().data();
    append_nested(sizes, std::array<int64_t, 1>{tensor.rank()}, json);
    if (output.is_binary.value_or(is_binary)) {
      has_binary = true;
      const size_t start = binary.size();
      append_raw(tensor, binary);
      json += R"(,"parameters":{"binary_data_size":)" + std::to_string(binary.size() - start) + '}';
    } else {
      json += ",\"data\":";
      append_tensor(tensor, true, json);
    }
    json += '}';
  }
  json += "]}";
  if (has_binary) {
    response.content_type = "application/octet-stream";
    response.fields = "Inference-Header-Content-Length: " + std::to_string(json.size()) + "\r\n";
    json += binary;
  }
  return response;
}

Response predict_response(const Reply& reply, bool is_bare) {
  if (is_bare && reply.first_failure) throw Refusal(*reply.first_failure);
  Response response{.fields = timing_field(reply.timing)};
  std::string& json = response.body;
  if (reply.has_answers) {
    json = joined(reply.outputs[0].tensor.values<const std::string>(), ",");
  } else {
    append_predictions(reply.outputs, json);
  }
  if (!is_bare || !reply.has_answers) json = "{\"predictions\":[" + json + "]}";
  json += '\n';
  return response;
}

}  // namespace inferry::serve::http
