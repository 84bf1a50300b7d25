#include "tune.hpp"

#include <CLI/CLI.hpp>

#include "terminal.hpp"

namespace inferry::cli {

void add_tune_command(CLI::App& app, TuneArguments& arguments) {
  CLI::App& command = *app.add_subcommand(
      "tune", "Find the fastest way to run a model here whose answers hold, and save it");
  const auto option = [&](const char* name, auto& value, const char* help) {
    return command.add_option(name, value, help)->capture_default_str();
  };
  command.add_option("MODEL", arguments.model, "It is only read")->required();
  command
      .add_option("INPUT", arguments.inputs,
                  "Pictures like those that the model will see: files, folders, or a data set")
      ->required();
  command.add_option("--out", arguments.out, "A new or empty folder for the tuned model")
      ->type_name("DIR")
      ->required();
  option("--for", arguments.goal, "throughput, or latency for one picture at a time");
  option("--engine", arguments.engine, "Try only this engine");
  option("--threads", arguments.threads, "The most to use; 0 is every core");
  option("--precision", arguments.precisions,
         "What to try beside float32: int8, bfloat16, or both; float32 tries neither")
      ->delimiter(',')
      ->allow_extra_args(false);
  option("--max-loss", arguments.max_loss, "Of top-1, mAP or mIoU, where there are labels");
  command.add_option("--agreement", arguments.agreement,
                     "The least agreement with float32; 0.97, or 0.9 where there are labels");
  option("--max-pictures", arguments.max_pictures, "Of more, a sample is taken");
  command
      .add_option("--labels", arguments.labels.dataset,
                  "A data set as for eval, if INPUT is not one itself")
      ->type_name("DATASET");
  add_label_options(command, arguments.labels);
  command.add_flag("--json", arguments.as_json, "Print JSON in place of the table");
  command.footer("Example: inferry tune timm/resnet50.a1_in1k photos/ --out resnet50-tuned");
}

bool tune(const TuneArguments& arguments, const Tuner& tuner) {
  if (!tuner)
    throw Error(ErrorCode::unsupported,
                "tune needs the Python package: pip install 'inferry[tune]'");
  print(tuner(arguments) + "\n");
  return true;
}

}  // namespace inferry::cli
