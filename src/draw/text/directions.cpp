#include "draw/text/directions.hpp"

#include <algorithm>
#include <map>

#include "draw/text/handles.hpp"

namespace inferry::text {
namespace {

using namespace std::string_view_literals;

enum class Kind { left, right, number, neutral };

bool is_strong(Kind kind) { return kind == Kind::left || kind == Kind::right; }
Kind side_of(Kind kind) { return kind == Kind::number ? Kind::right : kind; }

Kind kind_of(char32_t letter) {
  if (category_of(letter) == HB_UNICODE_GENERAL_CATEGORY_DECIMAL_NUMBER) return Kind::number;
  const hb_script_t script = script_of(letter);
  if (script == HB_SCRIPT_COMMON || script == HB_SCRIPT_INHERITED) return Kind::neutral;
  return hb_script_get_horizontal_direction(script) == HB_DIRECTION_RTL ? Kind::right : Kind::left;
}

/// Makes all of "1,250.5%" one number.
void extend_numbers(std::u32string_view line, std::vector<Kind>& kinds) {
  const std::vector<Kind> before = kinds;
  const auto is_digit = [&](size_t i) { return i < line.size() && before[i] == Kind::number; };
  for (size_t i = 0; i < line.size(); ++i) {
    const auto is_among = [&](std::u32string_view signs) {
      return signs.find(line[i]) != std::u32string_view::npos;
    };
    if ((is_among(U".,:/+-\u066B\u066C"sv) && is_digit(i - 1) && is_digit(i + 1)) ||
        (is_among(U"#$%°£¥€₪"sv) && (is_digit(i - 1) || is_digit(i + 1))))
      kinds[i] = Kind::number;
  }
}

/// Where each pair of brackets opens and closes, in the order of opening.
std::map<size_t, size_t> bracket_pairs(std::u32string_view line) {
  std::map<size_t, size_t> pairs;
  std::vector<size_t> open;
  for (size_t i = 0; i < line.size(); ++i) {
    if (category_of(line[i]) == HB_UNICODE_GENERAL_CATEGORY_OPEN_PUNCTUATION) open.push_back(i);
    if (category_of(line[i]) != HB_UNICODE_GENERAL_CATEGORY_CLOSE_PUNCTUATION) continue;
    const char32_t opener = hb_unicode_mirroring(hb_unicode_funcs_get_default(), line[i]);
    const auto match =
        std::find_if(open.rbegin(), open.rend(), [&](size_t at) { return line[at] == opener; });
    if (match == open.rend()) continue;
    pairs[*match] = i;
    open.erase(std::prev(match.base()), open.end());
  }
  return pairs;
}

/// A pair goes with the whole line, unless both what it holds and what is before it go against it.
void resolve_brackets(std::u32string_view line, std::vector<Kind>& kinds, Kind whole) {
  for (const auto [open, close] : bracket_pairs(line)) {
    Kind inside = Kind::neutral;
    for (size_t i = open; i < close && inside != whole; ++i) {
      if (kinds[i] != Kind::neutral) inside = side_of(kinds[i]);
    }
    Kind before = whole;
    for (size_t i = 0; i < open; ++i) {
      if (kinds[i] != Kind::neutral) before = side_of(kinds[i]);
    }
    if (inside != Kind::neutral) kinds[open] = kinds[close] = inside == before ? inside : whole;
  }
}

/// Spaces and signs go with their neighbours if those agree, and else with the whole line.
void resolve_neutrals(std::vector<Kind>& kinds, Kind whole) {
  for (auto first = kinds.begin(); first != kinds.end(); ++first) {
    if (*first != Kind::neutral) continue;
    const auto end = std::find_if(first, kinds.end(), [](Kind k) { return k != Kind::neutral; });
    const Kind before = first == kinds.begin() ? whole : side_of(first[-1]);
    const Kind after = end == kinds.end() ? whole : side_of(*end);
    std::fill(first, end, before == after ? before : whole);
  }
}

}  // namespace

std::vector<int> levels_of(std::u32string_view line) {
  std::vector<Kind> kinds;
  for (const char32_t letter : line)
    kinds.push_back(is_attached(letter) && !kinds.empty() ? kinds.back() : kind_of(letter));
  const auto first_strong = std::ranges::find_if(kinds, is_strong);
  const Kind whole = first_strong == kinds.end() ? Kind::left : *first_strong;

  extend_numbers(line, kinds);
  Kind latest = whole;
  for (Kind& kind : kinds) {
    if (is_strong(kind)) latest = kind;
    if (kind == Kind::number && latest == Kind::left) kind = Kind::left;
  }
  resolve_brackets(line, kinds, whole);
  resolve_neutrals(kinds, whole);

  std::vector<int> levels(kinds.size());
  std::ranges::transform(kinds, levels.begin(), [&](Kind kind) {
    if (kind == Kind::right) return 1;
    return kind == Kind::left && whole == Kind::left ? 0 : 2;
  });
  return levels;
}

}  // namespace inferry::text
