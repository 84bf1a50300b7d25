#include <yaml-cpp/yaml.h>

#include <nlohmann/json.hpp>
#include <set>

#include "spec/node.hpp"

namespace inferry {
namespace {

constexpr int kMaxDepth = 32;
constexpr int64_t kMaxValues = 500'000;

/// Bounds the tree, which aliases can make far larger than its text.
class Budget {
 public:
  void spend(const Node& node, int depth) {
    if (depth > kMaxDepth)
      fail(ErrorCode::limit_exceeded, "it nests deeper than the limit of {} levels", kMaxDepth);
    bytes_ += std::ssize(node.key) + std::ssize(node.scalar);
    if (++values_ > kMaxValues || bytes_ > 4 * kMaxConfigBytes) {
      fail(ErrorCode::limit_exceeded, "it expands past the limit of {} values or {} bytes",
           kMaxValues, 4 * kMaxConfigBytes);
    }
  }

 private:
  int64_t values_ = 0;
  int64_t bytes_ = 0;
};

Node convert(const YAML::Node& yaml, const std::string& key, int line, int depth, Budget& budget) {
  Node node{.scalar = yaml.Scalar(), .children = {}, .key = key, .line = line};
  budget.spend(node, depth);
  if (yaml.IsScalar()) node.kind = Node::Kind::scalar;
  if (yaml.IsSequence()) {
    node.kind = Node::Kind::list;
    for (const auto& item : yaml)
      node.children.push_back(convert(item, key, item.Mark().line + 1, depth + 1, budget));
  }
  if (yaml.IsMap()) {
    node.kind = Node::Kind::map;
    std::set<std::string> seen;
    for (const auto& entry : yaml) {
      node.children.push_back(convert(entry.second, entry.first.Scalar(),
                                      entry.first.Mark().line + 1, depth + 1, budget));
      if (!seen.insert(entry.first.Scalar()).second)
        node.children.back().reject("this key is given twice");
    }
  }
  return node;
}

Node convert(const nlohmann::json& json, const std::string& key, int depth, Budget& budget) {
  Node node;
  node.key = key;
  if (json.is_primitive() && !json.is_null()) {
    node.kind = Node::Kind::scalar;
    node.scalar = json.is_string() ? json.get<std::string>() : json.dump();
  }
  budget.spend(node, depth);
  if (!json.is_structured()) return node;
  node.kind = json.is_array() ? Node::Kind::list : Node::Kind::map;
  for (const auto& entry : json.items()) {
    node.children.push_back(
        convert(entry.value(), json.is_array() ? key : entry.key(), depth + 1, budget));
  }
  return node;
}

void check_size(std::string_view text) {
  if (std::ssize(text) > kMaxConfigBytes)
    fail(ErrorCode::limit_exceeded, "it is larger than the limit of {} bytes", kMaxConfigBytes);
}

}  // namespace

Node parse_yaml(std::string_view text) {
  check_size(text);
  std::string lines(text);
  // YAML allows lines that end in a carriage return alone, but yaml-cpp does not.
  if (lines.find('\n') == std::string::npos) std::ranges::replace(lines, '\r', '\n');
  try {
    Budget budget;
    return convert(YAML::Load(lines), "", 0, 0, budget);
  } catch (const YAML::Exception& error) {
    std::string_view hint;
    if (lines.find("\n\t") != std::string::npos) hint = "; indent with spaces, not tabs";
    if (lines.find("\xC2\xA0") != std::string::npos) hint = "; the file has a non-breaking space";
    fail(ErrorCode::invalid_config, "line {}: not valid YAML: {}{}", error.mark.line + 1, error.msg,
         hint);
  }
}

Node parse_json(std::string_view text) {
  check_size(text);
  try {
    Budget budget;
    return convert(nlohmann::json::parse(text, nullptr, true, /*ignore_comments=*/true), "", 0,
                   budget);
  } catch (const nlohmann::json::exception& error) {
    constexpr size_t kLongestReason = 200;
    const std::string_view reason = error.what();
    fail(ErrorCode::invalid_config, "not valid JSON: {}",
         reason.substr(reason.find(' ') + 1, kLongestReason));
  }
}

}  // namespace inferry
