#pragma once

#include <span>
#include <string>
#include <string_view>
#include <vector>

namespace inferry {

std::string lowercase(std::string_view text);
std::string_view trimmed(std::string_view text);

template <class Range>
std::string joined(const Range& words, std::string_view separator = ", ") {
  std::string text;
  bool first = true;
  for (const auto& word : words) {
    if (!first) text += separator;
    text += word;
    first = false;
  }
  return text;
}

/// "unknown `what` 'word'; did you mean 'near'? (valid: ...)".
std::string unknown_word(std::string_view what, std::string_view word,
                         std::span<const std::string_view> valid);

/// The position of `word` in `valid`, in any letter case. Throws `unknown_word` if it has none.
size_t word_index(std::string_view what, std::string_view word,
                  std::span<const std::string_view> valid);

}  // namespace inferry
