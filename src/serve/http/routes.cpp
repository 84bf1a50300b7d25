#include "serve/http/routes.hpp"

namespace inferry::serve::http {
namespace {

using enum Operation;

struct Pattern {
  std::string_view path;  ///< M stands for a model, and V for a version that may be left out.
  Operation operation;
  bool is_post = false;
};

constexpr std::array<Pattern, 16> kPatterns = {{{"/v2/models/M/V/infer", infer, true},
                                                {"/v1/models/M/V:predict", infer, true},
                                                {"/v2/health/live", live},
                                                {"/v2/health/ready", ready},
                                                {"/v2", server},
                                                {"/v2/models/stats", statistics},
                                                {"/v2/models/M/V", metadata},
                                                {"/v2/models/M/V/ready", model_ready},
                                                {"/v2/models/M/V/config", config},
                                                {"/v2/models/M/V/stats", statistics},
                                                {"/v2/repository/index", index, true},
                                                {"/v2/repository/models/M/load", load, true},
                                                {"/v2/repository/models/M/unload", unload, true},
                                                {"/v1/models", models},
                                                {"/v1/models/M/V", model_ready},
                                                {"/metrics", metrics}}};

struct Asset {
  std::string_view path;
  std::string_view content_type;
  std::string_view text;
};

constexpr std::array<Asset, 5> kAssets = {{
    {
        "/",
        "text/html; charset=utf-8",
#include "index.html.inc"
    },
    {
        "/page.css",
        "text/css; charset=utf-8",
#include "page.css.inc"
    },
    {
        "/page.js",
        "text/javascript; charset=utf-8",
#include "page.js.inc"
    },
    {
        "/drawing.js",
        "text/javascript; charset=utf-8",
#include "drawing.js.inc"
    },
    {
        "/openapi.json",
        "application/json",
#include "openapi.json.inc"
    },
}};

bool skip(std::string_view& text, std::string_view start) {
  const bool is_there = text.starts_with(start);
  if (is_there) text.remove_prefix(start.size());
  return is_there;
}

std::string_view take_segment(std::string_view& path) {
  const std::string_view segment = path.substr(0, path.find('/'));
  path.remove_prefix(segment.size());
  return segment;
}

std::optional<Query> match(std::string_view pattern, std::string_view path) {
  const size_t colon = pattern.find(':');
  if (colon != std::string_view::npos) {
    if (!path.ends_with(pattern.substr(colon))) return std::nullopt;
    path.remove_suffix(pattern.size() - colon);
    pattern = pattern.substr(0, colon);
  }
  std::string_view model;
  std::string_view version;
  while (skip(pattern, "/")) {
    const std::string_view wanted = take_segment(pattern);
    if (wanted == "V" && !skip(path, "/versions")) continue;
    if (!skip(path, "/")) return std::nullopt;
    const std::string_view given = take_segment(path);
    const bool is_variable = wanted == "M" || wanted == "V";
    if (is_variable ? given.empty() : given != wanted) return std::nullopt;
    if (is_variable) (wanted == "M" ? model : version) = given;
  }
  if (!path.empty() && path != "/") return std::nullopt;
  return Query{.model = percent_decoded(model), .version = percent_decoded(version)};
}

void check_method(const Head& head, bool is_post) {
  if (is_post ? head.method != "POST" : head.method != "GET" && head.method != "HEAD")
    refuse(Status::wrong_method, "this path takes {}", is_post ? "POST" : "GET");
  // Any site that the user visits could otherwise post to a server on their own machine.
  if (is_post && (head.fetch_site == "cross-site" || head.fetch_site == "same-site"))
    refuse(Status::forbidden, "a page from another origin may not post to this server");
}

/// KServe's client, which is built on httpx, asks the root whether the server is alive.
bool is_liveness_probe(const Head& head) {
  return head.accept.find("text/html") == std::string::npos &&
         (head.accept.starts_with("application/json") ||
          head.user_agent.starts_with("python-httpx"));
}

Response response_of(const Asset& asset, const Head& head) {
  if (asset.path == "/" && is_liveness_probe(head)) return {.body = R"({"status":"alive"})"};
  return {.body = std::string(asset.text),
          .content_type = asset.content_type,
          .fields =
              "Cache-Control: no-cache\r\nContent-Security-Policy: default-src 'self'; "
              "img-src blob: data:; base-uri 'none'; frame-ancestors 'none'\r\n"};
}

}  // namespace

Route find_route(const Head& head) {
  const std::string_view path = std::string_view(head.target).substr(0, head.target.find('?'));
  for (const Pattern& pattern : kPatterns) {
    auto query = match(pattern.path, path);
    if (!query) continue;
    check_method(head, pattern.is_post);
    query->operation = pattern.operation;
    return {.query = *std::move(query), .is_predict = pattern.path.ends_with(":predict")};
  }
  const auto* asset = std::ranges::find(kAssets, path, &Asset::path);
  if (asset == kAssets.end())
    refuse(Status::not_found, "there is no path '{}'; /openapi.json lists them", excerpt(path));
  check_method(head, false);
  return {.query = {.operation = page}, .fixed = response_of(*asset, head)};
}

}  // namespace inferry::serve::http
