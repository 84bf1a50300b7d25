#include "serve/http/exchange.hpp"

#include "core/words.hpp"
#include "serve/http/json_replies.hpp"
#include "serve/http/json_requests.hpp"
#include "serve/http/multipart.hpp"

namespace inferry::serve::http {
namespace {

void read_query_string(std::string_view target, Request& request) {
  take_until(target, "?");
  while (!target.empty()) {
    std::string_view value = take_until(target, "&");
    const std::string_view key = take_until(value, "=");
    request.set(percent_decoded(key), percent_decoded(value));
  }
}

Coding accepted_coding(std::string_view accepted) {
  while (!accepted.empty()) {
    std::string_view weight = take_until(accepted, ",");
    const Coding coding = parse_coding(take_until(weight, ";")).value_or(Coding::identity);
    take_until(weight, "=");
    if (coding != Coding::identity && parse_number<double>(trimmed(weight)) != 0) return coding;
  }
  return Coding::identity;
}

/// A site can point a name of its own at the loopback address, and so read this server's replies
/// from its visitor's browser.
void check_browsers_host(const Head& head) {
  if (!head.user_agent.starts_with("Mozilla/") || head.host.starts_with('[')) return;
  const std::string name = lowercase(std::string_view(head.host).substr(0, head.host.find(':')));
  if (name == "localhost" || name.ends_with(".localhost") ||
      name.find_first_not_of("0123456789.") == std::string::npos)
    return;
  refuse(Status::forbidden,
         "a browser must call this server localhost, unless it has an API key or --no-auth");
}

}  // namespace

Exchange::Exchange(Service& service, Head head)
    : service_(service), head_(std::move(head)), route_(find_route(head_)) {
  service.check_access(route_.query.operation, head_.credential);
  if (service.options().api_key.empty() && !service.options().no_auth) check_browsers_host(head_);
  const auto coding = parse_coding(head_.content_encoding);
  if (!coding) refuse(Status::unknown_encoding, "Content-Encoding must be gzip or deflate");
  is_compressed_ = coding != Coding::identity;
}

void Exchange::answer(SharedBody body, std::stop_token stop, Respond respond) {
  stop_ = std::move(stop);
  respond_ = std::move(respond);
  service_.parse(
      route_.query.operation, std::move(body), is_compressed_,
      [self = shared_from_this()](const SharedBody& plain) { self->dispatch(plain); },
      [self = shared_from_this()](const Refusal& refusal) {
        self->respond_(Response::of(refusal));
      });
}

void Exchange::dispatch(const SharedBody& body) {
  Query& query = route_.query;
  if (query.operation == Operation::infer) {
    Request request{.model = query.model, .version = query.version};
    read_query_string(head_.target, request);
    route_.is_predict ? read_predict(body, request) : read_protocol(body->bytes(), request);
    service_.infer(std::move(request), stop_, [self = shared_from_this()](const Reply& reply) {
      self->respond_(self->response_to(reply));
    });
    return;
  }
  if (head_.method == "POST") read_query(trimmed(body->bytes()), query);
  if (query.operation == Operation::page) {
    respond_(std::move(route_.fixed));
  } else if (query.operation >= Operation::load) {
    service_.control(query, stop_,
                     [self = shared_from_this()](const std::optional<Refusal>& refusal) {
                       self->respond_(refusal ? Response::of(*refusal) : Response{.body = "{}"});
                     });
  } else {
    Response response{.body = service_.describe(query)};
    if (query.operation == Operation::metrics)
      response.content_type = "text/plain; version=0.0.4; charset=utf-8";
    respond_(std::move(response));
  }
}

// curl calls every body a form, so only multipart is told by its Content-Type.
void Exchange::read_predict(const SharedBody& body, Request& request) {
  const ServerLimits& limits = service_.options().limits;
  const std::string_view start = trimmed(without_bom(body->bytes()));
  if (lowercase(head_.content_type).starts_with("multipart/form-data")) {
    read_form(head_.content_type, body, limits.pictures, request);
  } else if (start.starts_with('{') || start.starts_with('[')) {
    read_instances(body->bytes(), TensorMaker(limits.body_bytes), request);
  } else {
    is_bare_ = true;
    request.inputs.push_back({.pictures = {picture_of(body->bytes(), body)}});
  }
}

void Exchange::read_protocol(std::string_view body, Request& request) {
  TensorMaker maker(service_.options().limits.body_bytes);
  const auto length =
      head_.json_length.empty() ? body.size() : parse_number<size_t>(head_.json_length);
  if (!length || *length > body.size())
    reject("Inference-Header-Content-Length must be a number from 0 to the body's {} bytes",
           body.size());
  if (*length > 0 || head_.json_length.empty()) {
    is_binary_ = read_infer(body.substr(0, *length), body.substr(*length), maker, request);
    return;
  }
  is_binary_ = true;
  request.inputs.push_back(
      {.tensor = maker.from_raw(body, {std::ssize(body)}, DType::uint8), .is_raw = true});
}

Response Exchange::response_to(const Reply& reply) const {
  if (reply.refusal) return Response::of(*reply.refusal);
  Response response;
  const auto refusal = refusal_of([&] {
    response =
        route_.is_predict ? predict_response(reply, is_bare_) : infer_response(reply, is_binary_);
    const Coding coding = accepted_coding(head_.accept_encoding);
    if (coding == Coding::identity) return;
    response.body = compressed(response.body, coding);
    response.fields +=
        coding == Coding::gzip ? "Content-Encoding: gzip\r\n" : "Content-Encoding: deflate\r\n";
  });
  if (refusal) response = Response::of(*refusal);
  return response;
}

}  // namespace inferry::serve::http
