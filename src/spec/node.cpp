#include "spec/node.hpp"

#include <charconv>
#include <cmath>
#include <optional>

#include "core/words.hpp"

namespace inferry {
namespace {

constexpr size_t kLongestTextShown = 60;

std::optional<double> parse_number(std::string_view text) {
  text = trimmed(text);
  if (text.starts_with('+')) text.remove_prefix(1);
  double value = 0;
  const auto [end, error] = std::from_chars(text.begin(), text.end(), value);
  if (error != std::errc() || end != text.end()) return std::nullopt;
  return value;
}

}  // namespace

const Node& Node::operator[](std::string_view name) const {
  static const Node missing;
  const auto found = std::ranges::find(children, name, &Node::key);
  return is_map() && found != children.end() ? *found : missing;
}

const Node& Node::require(std::string_view name) const {
  const Node& child = (*this)[name];
  if (!child) reject(std::format("{} is missing", name));
  return child;
}

const std::vector<Node>& Node::items() const {
  if (*this && !is_list()) expected("a list");
  return children;
}

const std::vector<Node>& Node::entries() const {
  if (*this && !is_map()) expected("keys with values");
  return children;
}

const Node& Node::only_entry() const {
  if (!is_map() || children.empty()) expected("a step, as `name: {settings}`");
  if (children.size() > 1)
    children[1].reject(
        std::format("indent it under {}, or start a new step with a dash", children[0].key));
  return children[0];
}

void Node::allow_only(std::span<const std::string_view> names) const {
  for (const Node& child : entries()) {
    if (std::ranges::count(names, child.key) > 0) continue;
    Node place;
    place.key = key;
    place.line = child.line;
    place.reject(unknown_word("key", child.key, names));
  }
}

const std::string& Node::text() const {
  if (kind != Kind::scalar) expected("one value");
  return scalar;
}

bool Node::boolean() const {
  const std::string word = lowercase(text());
  if (word == "true" || word == "yes" || word == "1") return true;
  if (word == "false" || word == "no" || word == "0") return false;
  expected("true or false");
}

int Node::integer() const {
  const auto value = parse_number(scalar);
  if (!value || *value != std::floor(*value) || std::abs(*value) > 1e9)
    expected("a whole number up to a billion");
  return static_cast<int>(*value);
}

double Node::number() const {
  const std::string_view all = scalar;
  const size_t slash = all.find('/');
  const auto above = parse_number(all.substr(0, slash));
  const auto below = slash == std::string_view::npos ? 1 : parse_number(all.substr(slash + 1));
  if (!above || !below || *below == 0 || !std::isfinite(*above / *below)) expected("a number");
  return *above / *below;
}

std::vector<double> Node::numbers() const {
  if (!is_list()) return {number()};
  std::vector<double> values;
  for (const Node& item : children) {
    if (!item.is_list()) values.push_back(item.number());
    for (const Node& inner : item.children) values.push_back(inner.number());
  }
  return values;
}

size_t Node::word(std::span<const std::string_view> words) const {
  const auto found = std::ranges::find(words, lowercase(text()), lowercase);
  if (found == words.end()) reject(unknown_word("value", scalar, words));
  return static_cast<size_t>(found - words.begin());
}

void Node::reject(std::string_view problem, ErrorCode code) const {
  const std::string at_line = line > 0 ? std::format("line {}: ", line) : "";
  fail(code, "{}{}{}{}", at_line, key.substr(0, kLongestTextShown), key.empty() ? "" : ": ",
       problem);
}

void Node::refuse(std::string_view what) const {
  const std::string subject = !what.empty()
                                  ? std::string(what)
                                  : (scalar.empty() ? "this" : scalar.substr(0, kLongestTextShown));
  reject(subject + " is not supported, and skipping it would change the model's input",
         ErrorCode::unsupported);
}

void Node::expected(std::string_view what) const {
  constexpr std::array kKinds = {"nothing", "", "a list", "keys with values"};
  const std::string got = kind == Kind::scalar ? "'" + scalar.substr(0, kLongestTextShown) + "'"
                                               : kKinds.at(static_cast<size_t>(kind));
  reject(std::format("expected {}, got {}", what, got));
}

}  // namespace inferry
