#include "draw/text/fonts.hpp"

#include <hb-ot.h>

#include <algorithm>
#include <array>
#include <cmath>
#include <filesystem>
#include <map>
#include <ranges>
#include <set>
#include <tuple>

#include "core/environment.hpp"
#include "core/shared_library.hpp"

namespace inferry::text {
namespace {

namespace fs = std::filesystem;

// Links to folders are followed, and may form a loop.
constexpr int kMaxDepth = 6;
// Thin strokes are hard to read on a colour.
constexpr float kEmboldening = 0.012F;

std::vector<fs::path> listed_folders(const char* variable) {
  std::vector<fs::path> folders;
  const std::string list = environment_value(variable);
  for (const auto folder : std::views::split(list, ':')) {
    if (!folder.empty()) folders.emplace_back(folder.begin(), folder.end());
  }
  return folders;
}

/// Where fontconfig looks by default. Its library would read a config and write a cache at the
/// paths of the machine that built it, and print when it cannot.
std::vector<fs::path> machine_folders() {
  const fs::path home = environment_value("HOME");
  std::vector<fs::path> folders = {"/usr/share/fonts", "/usr/local/share/fonts", home / ".fonts",
                                   home / ".local/share/fonts"};
  for (const char* variable : {"XDG_DATA_HOME", "XDG_DATA_DIRS", "CONDA_PREFIX"}) {
    for (const fs::path& folder : listed_folders(variable)) folders.push_back(folder / "fonts");
  }
  return folders;
}

std::set<fs::path> files_in(const std::vector<fs::path>& folders) {
  constexpr auto kOptions = fs::directory_options::follow_directory_symlink |
                            fs::directory_options::skip_permission_denied;
  std::set<fs::path> files;
  for (const fs::path& folder : folders) {
    std::error_code error;
    for (fs::recursive_directory_iterator entry(folder, kOptions, error), end; entry != end;
         entry.increment(error)) {
      if (entry.depth() == kMaxDepth) entry.disable_recursion_pending();
      if (entry->is_regular_file(error)) files.insert(entry->path());
    }
  }
  return files;
}

/// Lowest for a plain upright sans serif.
auto rank_of(hb_font_t* font) {
  std::array<char, 128> name{};
  unsigned size = name.size();
  hb_ot_name_get_utf8(hb_font_get_face(font), HB_OT_NAME_ID_FONT_FAMILY, HB_LANGUAGE_INVALID, &size,
                      name.data());
  const auto is = [&](std::string_view word) {
    return std::string_view(name.data(), size).find(word) != std::string_view::npos;
  };
  const auto distance = [&](hb_style_tag_t tag, float plain) {
    return std::lround(std::abs(hb_style_get_value(font, tag) - plain));
  };
  // Of the forms of a Han character, the text models know the Simplified Chinese one.
  return std::tuple(!is("Sans"), distance(HB_STYLE_TAG_ITALIC, 0),
                    distance(HB_STYLE_TAG_WEIGHT, 400), distance(HB_STYLE_TAG_WIDTH, 100),
                    is("Mono"), is("CJK") && !is(" SC"));
}

/// Best first. The files are mapped, so little of them is read.
std::vector<Handle<hb_font_t>> fonts_in(const std::vector<fs::path>& folders) {
  std::multimap<decltype(rank_of(nullptr)), Handle<hb_font_t>> ranked;
  for (const fs::path& file : files_in(folders)) {
    const auto blob = own(hb_blob_create_from_file(file.c_str()), hb_blob_destroy);
    for (unsigned index = 0, count = hb_face_count(blob.get()); index < count; ++index) {
      const auto face = own(hb_face_create(blob.get(), index), hb_face_destroy);
      // Colour fonts have no plain outlines.
      if (hb_ot_color_has_png(face.get()) != 0 || hb_ot_color_has_paint(face.get()) != 0) continue;
      auto font = own(hb_font_create(face.get()), hb_font_destroy);
      hb_font_set_scale(font.get(), Fonts::kUnits, Fonts::kUnits);
      hb_font_set_synthetic_bold(font.get(), kEmboldening, kEmboldening, /*in_place=*/1);
      const auto rank = rank_of(font.get());
      ranked.emplace(rank, std::move(font));
    }
  }
  std::vector<Handle<hb_font_t>> fonts;
  fonts.reserve(ranked.size());
  for (auto& [rank, font] : ranked) fonts.push_back(std::move(font));
  return fonts;
}

hb_font_t* first_covering(const std::vector<Handle<hb_font_t>>& fonts,
                          std::u32string_view letters) {
  const auto found = std::ranges::find_if(fonts, [&](const Handle<hb_font_t>& font) {
    return std::ranges::all_of(letters, [&](char32_t letter) {
      hb_codepoint_t glyph = 0;
      return category_of(letter) == HB_UNICODE_GENERAL_CATEGORY_FORMAT ||
             hb_font_get_nominal_glyph(font.get(), letter, &glyph) != 0;
    });
  });
  return found == fonts.end() ? nullptr : found->get();
}

}  // namespace

Fonts::Fonts() {
  const std::vector<fs::path> chosen = listed_folders("INFERRY_FONTS");
  preferred_ = fonts_in(chosen.empty() ? std::vector{library_folder() / "inferry_fonts"} : chosen);
  if (!chosen.empty()) of_machine_.emplace();
}

hb_font_t* Fonts::covering(std::u32string_view letters) {
  if (hb_font_t* font = first_covering(preferred_, letters)) return font;
  if (!of_machine_) of_machine_ = fonts_in(machine_folders());
  return first_covering(*of_machine_, letters);
}

}  // namespace inferry::text
