#include "serve/grpc/methods.hpp"

#include <arpa/inet.h>
#include <google/protobuf/json/json.h>

#include "core/protobuf.hpp"
#include "management.pb.h"
#include "serve/wire_tensors.hpp"

namespace inferry::serve::grpc {
namespace {

using google::protobuf::Message;
using inference::InferRequest;
using Respond = std::function<void(Answer)>;

constexpr std::array<Method, 12> kMethods = {{{"ModelInfer", Operation::infer},
                                              {"ModelStreamInfer", Operation::infer, true},
                                              {"ServerLive", Operation::live},
                                              {"ServerReady", Operation::ready},
                                              {"ServerMetadata", Operation::server},
                                              {"ModelReady", Operation::model_ready},
                                              {"ModelMetadata", Operation::metadata},
                                              {"ModelConfig", Operation::config},
                                              {"ModelStatistics", Operation::statistics},
                                              {"RepositoryIndex", Operation::index},
                                              {"RepositoryModelLoad", Operation::load},
                                              {"RepositoryModelUnload", Operation::unload}}};

/// Two bytes can become an object of a hundred, so the objects are counted before they are made.
void count_objects(protobuf::Message bytes, const google::protobuf::Descriptor& type, int& count) {
  constexpr int kMostObjects = 1 << 18;
  protobuf::for_each_field(bytes, [&](const protobuf::Field& field) {
    if (++count > kMostObjects)
      refuse(Status::too_large, "a message has at most {} fields; send raw_input_contents",
             kMostObjects);
    const auto* known = type.FindFieldByNumber(static_cast<int>(field.number));
    if (known != nullptr && known->message_type() != nullptr)
      count_objects(field.bytes, *known->message_type(), count);
  });
}

template <class Type>
Type parsed(std::string_view bytes) {
  constexpr size_t kHarmlessSize = size_t{1} << 16;
  Type message;
  try {
    int count = 0;
    if (bytes.size() > kHarmlessSize)
      count_objects({reinterpret_cast<const uint8_t*>(bytes.data()), bytes.size()},
                    *Type::descriptor(), count);
    if (message.ParseFromString(bytes)) return message;
  } catch (const Error&) {  // NOLINT(bugprone-empty-catch): its words are about model files.
  }
  reject("the request is not a valid protobuf message");
}

std::string framed(const Message& message) {
  const size_t size = message.ByteSizeLong();
  if (size > INT32_MAX) refuse(Status::too_large, "the reply is larger than gRPC allows");
  const uint32_t length = htonl(static_cast<uint32_t>(size));
  std::string bytes(1, '\0');
  bytes.append(reinterpret_cast<const char*>(&length), sizeof length);
  if (!message.AppendToString(&bytes)) refuse(Status::internal, "cannot write the reply");
  return bytes;
}

Parameter parameter_of(const inference::Parameter& parameter) {
  const auto& value = parameter.value();
  if (value.has_text()) return value.text();
  // All but one of these are zero.
  return value.real() + static_cast<double>(value.integer()) +
         static_cast<double>(value.natural()) + (value.flag() ? 1 : 0);
}

template <class T>
const auto& list_for(const InferRequest::Contents& contents) {
  if constexpr (std::is_same_v<T, bool>)
    return contents.bools();
  else if constexpr (std::is_same_v<T, std::string>)
    return contents.strings();
  else if constexpr (std::is_same_v<T, float>)
    return contents.floats();
  else if constexpr (std::is_same_v<T, double>)
    return contents.doubles();
  else if constexpr (std::is_same_v<T, int64_t>)
    return contents.int64s();
  else if constexpr (std::is_same_v<T, uint64_t>)
    return contents.uint64s();
  else if constexpr (std::is_signed_v<T>)
    return contents.ints();
  else
    return contents.uints();
}

Tensor typed_tensor(const InferRequest::Contents& contents, const Shape& shape, DType dtype,
                    TensorMaker& maker) {
  Tensor tensor;
  visit_plain_type(dtype, [&]<class T>() {
    const auto& values = list_for<T>(contents);
    tensor = maker.empty(shape, dtype_of<T>(), values.size());
    T* next = tensor.data<T>();
    for (const auto& value : values) {
      *next = static_cast<T>(value);
      if constexpr (std::is_integral_v<T>) {
        if (*next != value) reject("not every value is one of {}", wire_name(dtype));
      }
      ++next;
    }
  });
  return tensor.cast(dtype);
}

void read_request(const InferRequest& message, TensorMaker maker, Request& request) {
  request = {.model = message.model_name(), .version = message.model_version(), .id = message.id()};
  if (std::cmp_greater(std::max(message.inputs_size(), message.outputs_size()), kMaxTensors))
    reject("a request has at most {} inputs, and as many outputs", kMaxTensors);
  const auto& raw = message.raw_input_contents();
  if (!raw.empty() && raw.size() != message.inputs_size())
    reject("raw_input_contents has {} entries for {} inputs", raw.size(), message.inputs_size());
  for (const auto& parameter : message.parameters())
    request.set(parameter.key(), parameter_of(parameter));
  for (int i = 0; i < message.inputs_size(); ++i) {
    const auto& given = message.inputs(i);
    about_input(given.name(), [&] {
      for (const auto& parameter : given.parameters()) check_parameter(parameter.key());
      const Shape shape(given.shape().begin(), given.shape().end());
      const DType dtype = parse_wire_name(given.datatype());
      request.inputs.push_back({.name = given.name(),
                                .tensor = raw.empty()
                                              ? typed_tensor(given.contents(), shape, dtype, maker)
                                              : maker.from_raw(raw[i], shape, dtype)});
    });
  }
  for (const auto& wanted : message.outputs()) {
    Output& output = request.outputs.emplace_back(wanted.name());
    for (const auto& parameter : wanted.parameters())
      output.set(parameter.key(), parameter_of(parameter));
  }
}

/// Clients read an id as a string, and fail on a whole message if it is not UTF-8.
Answer refused(const Method& method, const Refusal& refusal, std::string_view id = {}) {
  if (!method.is_stream) return {"", refusal};
  inference::StreamReply wrapped;
  wrapped.set_error_message(as_utf8(refusal.what()));
  wrapped.mutable_infer_response()->set_id(as_utf8(id));
  return {framed(wrapped), refusal};
}

Answer answer_of(const Method& method, const Reply& reply) {
  if (reply.refusal) return refused(method, *reply.refusal, reply.id);
  Answer answer;
  const auto refusal = refusal_of([&] {
    inference::StreamReply wrapped;
    inference::InferReply& message = *wrapped.mutable_infer_response();
    message.set_model_name(reply.model);
    message.set_model_version(reply.version);
    message.set_id(as_utf8(reply.id));
    for (const Output& output : reply.outputs) {
      auto& tensor = *message.add_outputs();
      tensor.set_name(as_utf8(output.name));
      tensor.set_datatype(wire_name(output.tensor.dtype()));
      tensor.mutable_shape()->Assign(output.tensor.shape().begin(), output.tensor.shape().end());
      append_raw(output.tensor, *message.add_raw_output_contents());
    }
    answer.message = method.is_stream ? framed(wrapped) : framed(message);
  });
  if (refusal) answer = refused(method, *refusal, reply.id);
  return answer;
}

template <class Type>
std::string from_json(const std::string& json) {
  Type message;
  google::protobuf::json::ParseOptions options;
  options.ignore_unknown_fields = true;
  if (!google::protobuf::json::JsonStringToMessage(json, &message, options).ok())
    refuse(Status::internal, "cannot write the reply");
  return framed(message);
}

std::string description(const Service& service, Operation operation, std::string_view bytes) {
  Query query{.operation = operation};
  if (operation == Operation::index) {
    query.only_ready = parsed<inference::IndexRequest>(bytes).ready();
  } else if (operation > Operation::server) {
    const auto named = parsed<inference::ModelName>(bytes);
    query.model = named.name();
    query.version = named.version();
  }
  switch (operation) {
    case Operation::server: return from_json<inference::ServerMetadata>(service.describe(query));
    case Operation::metadata: return from_json<inference::ModelMetadata>(service.describe(query));
    case Operation::statistics:
      return from_json<inference::StatisticsReply>(service.describe(query));
    case Operation::config:
      return from_json<inference::ModelConfigReply>("{\"config\":" + service.describe(query) + "}");
    case Operation::index:
      return from_json<inference::IndexReply>("{\"models\":" + service.describe(query) + "}");
    default: break;
  }
  inference::Health health;
  health.set_ready(!refusal_of([&] { service.describe(query); }));
  return framed(health);
}

void dispatch(Service& service, const Method& method, std::string_view bytes,
              const std::stop_token& stop, const Respond& respond) {
  if (method.operation == Operation::infer) {
    Request request;
    const TensorMaker maker(service.options().limits.body_bytes);
    if (const auto refusal =
            refusal_of([&] { read_request(parsed<InferRequest>(bytes), maker, request); })) {
      respond(refused(method, *refusal, request.id));
      return;
    }
    service.infer(std::move(request), stop,
                  [&method, respond](const Reply& reply) { respond(answer_of(method, reply)); });
  } else if (method.operation >= Operation::load) {
    const auto message = parsed<inference::LoadRequest>(bytes);
    Query query{.operation = method.operation, .model = message.model_name()};
    for (const auto& parameter : message.parameters()) query.set(parameter.key());
    service.control(query, stop, [respond](const std::optional<Refusal>& refusal) {
      respond({refusal ? "" : framed(inference::Unread()), refusal});
    });
  } else {
    respond({description(service, method.operation, bytes), std::nullopt});
  }
}

}  // namespace

const Method& find_method(std::string_view path) {
  constexpr std::string_view kService = "/inference.GRPCInferenceService/";
  const auto* found = std::ranges::find(
      kMethods, path.starts_with(kService) ? path.substr(kService.size()) : "", &Method::name);
  if (found == kMethods.end())
    refuse(Status::unimplemented, "this server has no method {}", excerpt(path));
  return *found;
}

void answer(Service& service, const Method& method, SharedBody message, bool is_compressed,
            std::stop_token stop, const Respond& respond) {
  service.parse(
      method.operation, std::move(message), is_compressed,
      [&service, &method, stop = std::move(stop), respond](const SharedBody& plain) {
        dispatch(service, method, plain->bytes(), stop, respond);
      },
      [&method, respond](const Refusal& refusal) { respond(refused(method, refusal)); });
}

}  // namespace inferry::serve::grpc
