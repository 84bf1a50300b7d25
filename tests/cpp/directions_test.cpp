#include "draw/text/directions.hpp"

#include <fribidi/fribidi.h>

#include "support.hpp"

namespace inferry::test {
namespace {

std::vector<int> fribidi_levels(const std::u32string& line) {
  const std::vector<FriBidiChar> letters(line.begin(), line.end());
  const auto count = static_cast<FriBidiStrIndex>(letters.size());
  std::vector<FriBidiCharType> types(count);
  std::vector<FriBidiBracketType> brackets(count);
  std::vector<FriBidiLevel> levels(count);
  FriBidiParType whole = FRIBIDI_PAR_ON;
  fribidi_get_bidi_types(letters.data(), count, types.data());
  fribidi_get_bracket_types(letters.data(), count, types.data(), brackets.data());
  EXPECT_GT(fribidi_get_par_embedding_levels_ex(types.data(), brackets.data(), count, &whole,
                                                levels.data()),
            0);
  return {levels.begin(), levels.end()};
}

TEST(Directions, AreFriBidisForMixedWords) {
  const std::vector<std::u32string> words = {U"cat",     U"猫",    U"שָׁלוֹם",  U"قطة",     U"12",
                                             U"1,250.5", U"(dog)", U"(כלב)", U"[كلب b]", U"(7)",
                                             U"-",       U"what?", U"מה?",   U"\"א\"",   U"()"};
  Random random(1);
  for (int trial = 0; trial < 3000; ++trial) {
    std::u32string line;
    std::string chosen;
    for (int count = random.between(1, 6); count > 0; --count) {
      const int word = random.between(0, static_cast<int>(words.size()) - 1);
      line += words[word] + (count > 1 ? U" " : U"");
      chosen += " " + std::to_string(word);
    }
    ASSERT_EQ(text::levels_of(line), fribidi_levels(line)) << "words" << chosen;
  }
}

TEST(Directions, KeepAPercentageWhole) {
  EXPECT_EQ(text::levels_of(U"הנחה 3.5%"), fribidi_levels(U"הנחה 3.5%"));
}

}  // namespace
}  // namespace inferry::test
