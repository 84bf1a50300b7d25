#pragma once

// Only dialogue.cpp includes this, since Beast is slow to compile.

#include <boost/beast/http/basic_parser.hpp>

#include "serve/http/message.hpp"
#include "serve/memory.hpp"

namespace inferry::serve::http {

namespace beast = boost::beast;

constexpr size_t kLongestHead = size_t{16} << 10;

/// Reads one request. It stops after the head, so that `body` can be set or the request refused.
class Parser final : public beast::http::basic_parser<true> {
 public:
  Parser() {
    header_limit(kLongestHead);
    body_limit(UINT64_MAX);
  }

  Head head;
  SharedBody body;
  bool expects_continue = false;
  bool has_transfer_encoding = false;

 private:
  using Field = beast::http::field;
  using Text = beast::string_view;
  using Failure = beast::error_code;

  std::string* place_for(Field field, Text name) {
    switch (field) {
      case Field::host: return &head.host;
      case Field::authorization: return &head.credential;
      case Field::content_type: return &head.content_type;
      case Field::content_encoding: return &head.content_encoding;
      case Field::accept: return &head.accept;
      case Field::accept_encoding: return &head.accept_encoding;
      case Field::user_agent: return &head.user_agent;
      default: break;
    }
    if (beast::iequals(name, "inference-header-content-length")) return &head.json_length;
    if (beast::iequals(name, "x-api-key")) return &head.credential;
    return beast::iequals(name, "sec-fetch-site") ? &head.fetch_site : nullptr;
  }

  void on_request_impl(beast::http::verb /*verb*/, Text method, Text target, int /*version*/,
                       Failure& /*failure*/) override {
    head.method = method;
    head.target = target;
  }
  void on_field_impl(Field field, Text name, Text value, Failure& /*failure*/) override {
    if (std::string* place = place_for(field, name)) *place = value;
    expects_continue |= field == Field::expect && beast::iequals(value, "100-continue");
    has_transfer_encoding |= field == Field::transfer_encoding;
  }
  size_t on_body_impl(Text bytes, Failure& /*failure*/) override {
    body->append(bytes);
    return bytes.size();
  }
  size_t on_chunk_body_impl(uint64_t /*left*/, Text bytes, Failure& failure) override {
    return on_body_impl(bytes, failure);
  }

  void on_response_impl(int, Text, int, Failure&) override {}
  void on_trailer_field_impl(Field, Text, Text, Failure&) override {}
  void on_header_impl(Failure&) override {}
  void on_body_init_impl(const boost::optional<uint64_t>&, Failure&) override {}
  void on_chunk_header_impl(uint64_t, Text, Failure&) override {}
  void on_finish_impl(Failure&) override {}
};

}  // namespace inferry::serve::http
