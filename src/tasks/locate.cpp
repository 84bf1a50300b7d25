#include "core/fail.hpp"
#include "core/file.hpp"
#include "inferry/model.hpp"
#include "inferry/system.hpp"
#include "runtime/model_files.hpp"

namespace inferry {
constexpr std::string_view kTextReader = "ocr";

std::optional<std::filesystem::path> hub_folder(std::string_view name) {
  if (!is_hub_name(name) && name != kTextReader) return std::nullopt;
  return cache_folder() / "models" / name;
}

std::filesystem::path locate_model(const std::filesystem::path& name) {
  if (is_file(name) || is_folder(name)) return name;
  const auto folder = hub_folder(name.native());
  if (!folder) fail(ErrorCode::not_found, "{}: no such file or folder", name.native());
  if (!is_folder(*folder)) {
    fail(ErrorCode::not_found,
         "{0}: no such file or folder; if it is a Hugging Face model, fetch it with `inferry pull "
         "{0}`",
         name.native());
  }
  return *folder;
}

}  // namespace inferry
