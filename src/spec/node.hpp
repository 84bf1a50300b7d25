#pragma once

#include <algorithm>
#include <initializer_list>
#include <span>
#include <string>
#include <vector>

#include "core/fail.hpp"

namespace inferry {

/// A value in a YAML or JSON config. Its errors give its line, where there is one, and its key.
class Node {
 public:
  enum class Kind { null, scalar, list, map };

  Kind kind = Kind::null;
  std::string scalar;
  std::vector<Node> children;
  std::string key;  ///< Its own in a map, and its list's in a list.
  int line = 0;

  /// False for null, and for a key that is missing.
  explicit operator bool() const { return kind != Kind::null; }
  bool is_map() const { return kind == Kind::map; }
  bool is_list() const { return kind == Kind::list; }

  /// Null if this is not a map with that key.
  const Node& operator[](std::string_view name) const;
  const Node& require(std::string_view name) const;
  /// These take null as empty.
  const std::vector<Node>& items() const;
  const std::vector<Node>& entries() const;
  /// The one entry of a map such as `resize: {...}`.
  const Node& only_entry() const;
  /// Refuses any other key, and suggests the nearest.
  void allow_only(std::span<const std::string_view> names) const;
  void allow_only(std::initializer_list<std::string_view> names) const {
    allow_only(std::span(names.begin(), names.size()));
  }

  const std::string& text() const;
  bool boolean() const;
  int integer() const;
  /// Also reads a fraction, such as 1/255.
  double number() const;
  /// From one number or a list, which may hold lists.
  std::vector<double> numbers() const;
  /// The position of the text among `words`, in any letter case.
  size_t word(std::span<const std::string_view> words) const;

  std::string text_or(std::string_view otherwise) const {
    return *this ? text() : std::string(otherwise);
  }
  bool boolean_or(bool otherwise) const { return *this ? boolean() : otherwise; }
  int integer_or(int otherwise) const { return *this ? integer() : otherwise; }
  double number_or(double otherwise) const { return *this ? number() : otherwise; }
  std::vector<double> numbers_or(const std::vector<double>& otherwise) const {
    return *this ? numbers() : otherwise;
  }

  [[noreturn]] void reject(std::string_view problem,
                           ErrorCode code = ErrorCode::invalid_config) const;
  /// For what is valid in its own library, and cannot be honoured here.
  [[noreturn]] void refuse(std::string_view what = {}) const;

 private:
  [[noreturn]] void expected(std::string_view what) const;
};

constexpr int64_t kMaxConfigBytes = int64_t{8} << 20;

Node parse_yaml(std::string_view text);
Node parse_json(std::string_view text);

}  // namespace inferry
