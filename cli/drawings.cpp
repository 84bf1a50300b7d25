#include "drawings.hpp"

#include <strings.h>
#include <sys/stat.h>

#include <format>

#include "terminal.hpp"

namespace inferry::cli {
namespace {

namespace fs = std::filesystem;

/// Zeros if there is no such file.
std::pair<dev_t, ino_t> identity_of(const fs::path& file) {
  struct stat status{};
  if (stat(file.c_str(), &status) != 0) return {};
  return {status.st_dev, status.st_ino};
}

/// A JPEG stays one, and anything else becomes a PNG.
fs::path name_for(const fs::path& source) {
  // A name may have 255 bytes, and must leave room for a number.
  constexpr size_t kLongestStem = 236;
  std::string stem = source == "-" ? "stdin" : source.stem();
  size_t length = std::min(stem.size(), kLongestStem);
  while (length > 1 && (stem[length] & 0xC0) == 0x80) --length;
  stem.resize(length);
  const std::string extension = source.extension();
  for (const char* kept : {".jpg", ".jpeg", ".png"}) {
    if (strcasecmp(extension.c_str(), kept) == 0) return stem + extension;
  }
  return stem + ".png";
}

bool is_taken(const fs::path& file) {
  std::error_code ignored;
  return fs::exists(fs::symlink_status(file, ignored));
}

}  // namespace

Drawings::Drawings(fs::path folder) : folder_(std::move(folder)) {
  std::error_code error;
  fs::create_directories(folder_, error);
  if (error) {
    throw Error(ErrorCode::invalid_argument,
                std::format("--draw cannot create {}: {}", folder_.string(), error.message()));
  }
  was_empty_ = fs::is_empty(folder_, error);
}

bool Drawings::add(const Result& result, const Picture& picture) {
  try {
    const fs::path name = name_for(result.source);
    const fs::path file = save_as_new(draw(result, picture), name);
    saved_.insert(identity_of(file));
    if (file.filename() != name)
      report(
          std::format("{} is drawn as {}, since its name is taken", result.source, file.string()));
    return true;
  } catch (const Error& error) {
    report(error.what());
    return false;
  }
}

fs::path Drawings::save_as_new(const Tensor& pixels, const fs::path& name) {
  fs::path file = folder_ / name;
  while (true) {
    if (!is_taken(file)) {
      try {
        save(pixels, file, Existing::refuse);
        return file;
      } catch (const Error&) {
        // Another process may have taken the name just now.
        if (!is_taken(file)) throw;
      }
    }
    const int number = ++last_numbers_.try_emplace(name, 1).first->second;
    file =
        folder_ / std::format("{}-{}{}", name.stem().string(), number, name.extension().string());
  }
}

bool Drawings::holds(const fs::path& path) const {
  const auto identity = identity_of(path);
  if (identity != identity_of(folder_)) return saved_.contains(identity);
  if (!was_empty_) report(std::format("skipped {}, where the drawings go", path.string()));
  return true;
}

}  // namespace inferry::cli
