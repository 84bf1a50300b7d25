#include <format>

#include "commands.hpp"
#include "drawings.hpp"
#include "inputs.hpp"
#include "progress.hpp"
#include "readable.hpp"
#include "result_file.hpp"
#include "terminal.hpp"

namespace inferry::cli {
namespace {

std::string counted(int64_t count, std::string_view noun) {
  return std::format("{} {}{}", count, noun, count == 1 ? "" : "s");
}

ResultFile::IfThere if_there(const RunArguments& arguments) {
  if (arguments.resumes) return ResultFile::IfThere::resume;
  return arguments.overwrites ? ResultFile::IfThere::overwrite : ResultFile::IfThere::refuse;
}

}  // namespace

bool run(const std::filesystem::path& model, const ModelOptions& options,
         const RunArguments& arguments, bool as_json) {
  std::optional<ResultFile> out;
  if (arguments.out) out.emplace(*arguments.out, if_there(arguments));
  const Model loaded = load(model, options);
  std::optional<Drawings> drawings;
  if (arguments.draw_into) drawings.emplace(*arguments.draw_into);
  Inputs pictures(arguments.inputs, [&](const std::filesystem::path& path) {
    if (drawings && drawings->holds(path)) return true;
    std::error_code ignored;
    return arguments.out && path.filename() == arguments.out->filename() &&
           std::filesystem::equivalent(path, *arguments.out, ignored);
  });
  Progress progress(arguments.inputs, arguments.draw_into.value_or(""));
  int64_t earlier = 0;
  ResultStream results = loaded.stream([&] {
    auto picture = pictures.next();
    for (; picture && out && out->claim(picture->source()); picture = pictures.next()) {
      ++earlier;
      progress.add_skipped();
    }
    return picture;
  });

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
    if (out) {
      out->add(result->to_json());
    } else if (as_json) {
      print(result->to_json() + "\n");
    } else if (!result->error) {
      print(readable(*result));
    }
    progress.add_answer();
  }

  if (pictures.skipped() > 0)
    report("skipped " + counted(pictures.skipped(), "file") + " that had no picture's extension");
  if (earlier > 0) report("kept the earlier results for " + counted(earlier, "picture"));
  if (out) failures += out->earlier_failures();
  if (failures > 0 && count + earlier > 1)
    report(std::format("{} of {} pictures failed", failures, count + earlier));
  return failures == 0;
}

}  // namespace inferry::cli
