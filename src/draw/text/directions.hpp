#pragma once

#include <string_view>
#include <vector>

namespace inferry::text {

/// Each letter's level in Unicode's bidirectional algorithm; odd levels run right to left. It has
/// no explicit embeddings, and takes all digits for European ones. FriBidi, which the tests hold it
/// to, is under the LGPL.
std::vector<int> levels_of(std::u32string_view line);

}  // namespace inferry::text
