#include <format>

#include "commands.hpp"
#include "drawings.hpp"
#include "inputs.hpp"
#include "readable.hpp"
#include "terminal.hpp"

namespace inferry::cli {

bool run(const std::filesystem::path& model, const ModelOptions& options,
         const std::vector<std::string>& inputs, bool as_json,
         const std::optional<std::filesystem::path>& draw_into) {
  std::optional<Drawings> drawings;
  Inputs pictures(inputs, [&](const auto& path) { return drawings && drawings->holds(path); });
  ResultStream results = load(model, options).stream([&] { return pictures.next(); });
  if (draw_into) drawings.emplace(*draw_into);
  int64_t count = 0;
  int64_t failures = 0;
  while (const auto result = results.next()) {
    ++count;
    if (result->error) {
      ++failures;
      report(result->error->what());
    } else if (drawings && !drawings->add(*result, *results.picture())) {
      ++failures;
    }
    if (as_json) {
      print(result->to_json() + "\n");
    } else if (!result->error) {
      print(readable(*result));
    }
  }
  if (pictures.skipped() > 0)
    report(std::format(
        "skipped {} that had no picture's extension",
        pictures.skipped() == 1 ? "1 file" : std::format("{} files", pictures.skipped())));
  if (failures > 0 && count > 1) report(std::format("{} of {} pictures failed", failures, count));
  return failures == 0;
}

}  // namespace inferry::cli
