#include "core/words.hpp"

#include <algorithm>
#include <numeric>

#include "core/fail.hpp"

namespace inferry {
namespace {

constexpr size_t kLongestWordShown = 80;
constexpr size_t kMostWordsShown = 40;

size_t edit_distance(std::string_view from, std::string_view to) {
  std::vector<size_t> row(to.size() + 1);
  std::iota(row.begin(), row.end(), 0);
  for (const char letter : from) {
    size_t diagonal = row[0]++;
    for (size_t i = 1; i < row.size(); ++i) {
      const size_t replaced = diagonal + (letter == to[i - 1] ? 0 : 1);
      diagonal = row[i];
      row[i] = std::min({replaced, row[i] + 1, row[i - 1] + 1});
    }
  }
  return row.back();
}

}  // namespace

std::string lowercase(std::string_view text) {
  std::string lower(text);
  for (char& letter : lower) {
    if (letter >= 'A' && letter <= 'Z') letter = static_cast<char>(letter - 'A' + 'a');
  }
  return lower;
}

std::string_view trimmed(std::string_view text) {
  constexpr std::string_view kSpace = " \t\r\n";
  const size_t first = text.find_first_not_of(kSpace);
  if (first == std::string_view::npos) return {};
  return text.substr(first, text.find_last_not_of(kSpace) - first + 1);
}

std::string unknown_word(std::string_view what, std::string_view word,
                         std::span<const std::string_view> valid) {
  word = word.substr(0, kLongestWordShown);
  std::string message = std::format("unknown {} '{}'", what, word);
  if (valid.empty()) return message;
  const std::string lower = lowercase(word);
  const auto distance = [&](std::string_view other) {
    return edit_distance(lower, lowercase(other));
  };
  const std::string_view nearest = std::ranges::min(valid, {}, distance);
  if (distance(nearest) <= std::max<size_t>(2, word.size() / 2)) {
    message += std::format("; did you mean '{}'?", nearest);
  }
  if (valid.size() > kMostWordsShown) return message;
  return std::format("{} (valid: {})", message, joined(valid));
}

size_t word_index(std::string_view what, std::string_view word,
                  std::span<const std::string_view> valid) {
  const auto found = std::ranges::find(valid, lowercase(word), lowercase);
  if (found == valid.end())
    throw Error(ErrorCode::invalid_argument, unknown_word(what, word, valid));
  return static_cast<size_t>(found - valid.begin());
}

}  // namespace inferry
