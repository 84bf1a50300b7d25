#pragma once

#include "serve/refusal.hpp"

namespace inferry::serve::http {

/// A request's first line, and the fields that matter here.
struct Head {
  std::string method;
  std::string target;
  std::string host;
  std::string credential;
  std::string content_type;
  std::string content_encoding;
  std::string accept;
  std::string accept_encoding;
  std::string user_agent;
  std::string fetch_site;
  std::string json_length;  ///< Inference-Header-Content-Length.
};

struct Response {
  std::string body{};
  std::string_view content_type = "application/json";
  std::string
      fields{};  ///< Further lines of the head, each with its CRLF. None is a client's text.
  std::optional<Refusal> refusal{};

  static Response of(const Refusal& refusal) {
    return {.body = "{\"error\":" + json_string(refusal.what()) + "}", .refusal = refusal};
  }
};

}  // namespace inferry::serve::http
