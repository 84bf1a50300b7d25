#include "draw/lettering.hpp"

#include "core/shared_library.hpp"
#include "draw/text/render.hpp"

namespace inferry::drawing {

Lettering::Lettering(std::string_view text, int size, int max_width) {
  static const SharedLibrary plugin(library_folder() / "libinferry_text.so", ErrorCode::unsupported,
                                    "drawing text needs Inferry's plug-in");
  static const INFERRY_IMPORT(plugin, inferry_render_text);
  inferry_render_text(text, size, max_width, ink_);
}

}  // namespace inferry::drawing
