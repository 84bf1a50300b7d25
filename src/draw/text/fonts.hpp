#pragma once

#include <optional>
#include <string_view>
#include <vector>

#include "draw/text/handles.hpp"

namespace inferry::text {

/// Our own font and then the machine's, or just those in the folders of $INFERRY_FONTS. The
/// machine's are opened only for a letter that ours lacks. For one thread at a time.
class Fonts {
 public:
  /// Every font gives positions in this many units to the em.
  static constexpr int kUnits = 2048;

  Fonts();

  /// The best font that has all of the letters, or null.
  hb_font_t* covering(std::u32string_view letters);

 private:
  std::vector<Handle<hb_font_t>> preferred_;
  std::optional<std::vector<Handle<hb_font_t>>> of_machine_;
};

}  // namespace inferry::text
