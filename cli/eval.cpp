#include "eval.hpp"

#include <CLI/CLI.hpp>
#include <format>
#include <nlohmann/json.hpp>

#include "terminal.hpp"

namespace inferry::cli {
namespace {

using Json = nlohmann::ordered_json;

std::string figure(const Json& value) {
  return value.is_number() ? std::format("{:.4f}", value.get<double>()) : "-";
}

/// The labels come last, where their widths cannot upset the columns.
std::string class_table(const Json& classes) {
  std::string heading;
  std::string rows;
  for (const Json& entry : classes) {
    heading.clear();
    for (const auto& [name, value] : entry.items()) {
      if (name == "label") continue;
      heading += std::format("  {:>6}", name);
      rows += std::format("  {:>{}}", figure(value), std::max<size_t>(6, name.size()));
    }
    rows += "  " + printable(entry["label"].get<std::string>()) + "\n";
  }
  return "\n" + heading + "\n" + rows;
}

std::string readable(const Json& evaluation) {
  const auto pictures = evaluation["pictures"].get<int64_t>();
  std::string text = std::format("{} picture{}\n", pictures, pictures == 1 ? "" : "s");
  for (const auto& [name, value] : evaluation["metrics"].items())
    text += std::format("  {:>6}  {}\n", figure(value), name);
  return text;
}

}  // namespace

void add_label_options(CLI::App& command, EvalArguments& arguments) {
  command.add_option("--images", arguments.images, "The pictures, if they are not by the labels")
      ->type_name("DIR");
  command
      .add_option("--names", arguments.names, "The data set's classes, a line for each id from 0")
      ->type_name("FILE");
  command
      .add_option("--map", arguments.class_map,
                  "The model's class, or ignore, for one of the data set's, or for * the rest; may "
                  "be repeated, or be a file of such lines")
      ->type_name("FROM=TO")
      ->allow_extra_args(false);
  command.add_option("--column", arguments.column,
                     "The heading or number of a table's column of classes");
  command.add_option("--ignore", arguments.ignore, "The value in masks that is not scored")
      ->capture_default_str();
}

void add_eval_options(CLI::App& command, EvalArguments& arguments) {
  command
      .add_option("DATASET", arguments.dataset,
                  "A folder per class, a label table, COCO JSON, a YOLO folder or data.yaml, or a "
                  "folder of masks")
      ->required();
  add_label_options(command, arguments);
  command.add_option("--score", arguments.filters.score,
                     "Objects must score above it; 0.001, whatever the config says");
  command.add_option("--iou", arguments.filters.iou, "For suppressing objects that overlap");
  command.add_option("--max-objects", arguments.filters.max_objects, "For each picture");
  command.add_flag("--per-class", arguments.per_class, "Also print each class's figures");
  command.footer(
      "Example: inferry eval facebook/detr-resnet-50 annotations/instances_val2017.json\nA picture "
      "that fails counts as wrong, and makes the exit status 1.");
}

bool print_evaluation(const std::string& json, bool as_json, bool per_class) {
  const Json evaluation = Json::parse(json);
  const Json& failures = evaluation["failures"];
  for (const Json& failure : failures) report(failure["message"].get<std::string>());
  for (const Json& note : evaluation["notes"]) report(note.get<std::string>());
  if (as_json) {
    print(json + "\n");
  } else {
    print(readable(evaluation) + (per_class ? class_table(evaluation["classes"]) : ""));
  }
  if (!failures.empty()) {
    report(std::format("{} of {} pictures failed, and count as wrong", failures.size(),
                       evaluation["pictures"].get<int64_t>()));
  }
  return failures.empty();
}

}  // namespace inferry::cli
