#pragma once

#include "inferry/result.hpp"

namespace inferry {

/// A line, and how it was turned to be read.
struct ReadLine {
  TextLine line;
  int quarter_turns = 0;  ///< Anticlockwise.
};

/// Row by row and along each row, in the direction that most of the text runs. So a page may be
/// skewed, on its side or upside down, and upright columns of Chinese go from right to left.
std::vector<TextLine> in_reading_order(std::vector<ReadLine> lines);

/// Whether a letter, in UTF-8, is of a script that is written from right to left.
bool runs_leftward(std::string_view letter);

}  // namespace inferry
