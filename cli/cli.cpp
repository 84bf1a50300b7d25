#include "cli.hpp"

#include <CLI/CLI.hpp>

#include "commands.hpp"
#include "inferry/system.hpp"
#include "serve_options.hpp"
#include "terminal.hpp"

namespace inferry::cli {
namespace {

constexpr int kFailed = 1;
constexpr int kWrongUsage = 2;

struct Arguments {
  std::string model;
  RunArguments run;
  double seconds = 6;
  std::string out;
  std::string task;
  EvalArguments eval;
  TuneArguments tune;
  bool as_json = false;
  std::string device = "cpu";
  std::string decode = "exact";
  std::vector<std::string> engine_options;
  ModelOptions options;
  ServeArguments serving;

  ModelOptions resolved_options() const {
    ModelOptions resolved = options;
    resolved.device = parse_device(device);
    resolved.decode = parse_decode(decode);
    if (!task.empty()) resolved.task = parse_task(task);
    for (const std::string& option : engine_options) {
      const size_t equals = option.find('=');
      if (equals == std::string::npos)
        throw Error(ErrorCode::invalid_argument, "--option takes KEY=VALUE, got " + option);
      resolved.options[option.substr(0, equals)] = option.substr(equals + 1);
    }
    return resolved;
  }
};

CLI::App* add_engine_options(CLI::App* command, Arguments& arguments) {
  command
      ->add_option("--engine", arguments.options.engine,
                   "auto, onnxruntime, openvino, paddle, torch or mindspore")
      ->capture_default_str();
  command->add_option("--device", arguments.device, "cpu, cuda or cuda:N")->capture_default_str();
  command
      ->add_option("--threads", arguments.options.threads,
                   "For decoding and the engine together; 0 is every core")
      ->capture_default_str();
  command
      ->add_option("--option", arguments.engine_options,
                   "A setting of the named engine; may be repeated")
      ->type_name("KEY=VALUE")
      ->allow_extra_args(false);
  return command;
}

CLI::App* add_model_command(CLI::App& app, const std::string& name, const std::string& summary,
                            Arguments& arguments) {
  CLI::App* command = app.add_subcommand(name, summary);
  command
      ->add_option("MODEL", arguments.model,
                   "A Hugging Face name, a model folder or a network's file")
      ->required();
  command->add_flag("--json", arguments.as_json, "Print JSON, one line for each answer");
  return add_engine_options(command, arguments);
}

CLI::App* add_picture_command(CLI::App& app, const std::string& name, const std::string& summary,
                              Arguments& arguments) {
  CLI::App* run = add_model_command(app, name, summary, arguments);
  run->add_option("INPUT", arguments.run.inputs,
                  "Picture files, folders of them, or - for one on standard input")
      ->required();
  run->add_option("--top-k", arguments.options.top_k,
                  "How many classes to give; 5 unless the config says otherwise");
  Filters& filters = arguments.options.filters;
  run->add_option("--score", filters.score, "Keep objects and text that score above this");
  run->add_option("--iou", filters.iou, "Of two objects that overlap by more, drop the worse");
  run->add_option("--class,--classes", filters.classes,
                  "Keep objects or segments with these labels or ids")
      ->delimiter(',')
      ->allow_extra_args(false);
  run->add_option("--max-objects", filters.max_objects, "The most objects to give");
  run->add_option("--task", arguments.task,
                  "In place of the config's, such as embed for a classifier");
  run->add_flag("--normalize", arguments.options.normalize, "Scale embeddings to a length of 1");
  run->add_flag("--raw", arguments.options.raw, "Give the network's own outputs");
  run->add_option(
      "--batch-size", arguments.options.batch_size,
      "The most pictures in one run of the network; 1 unless the config says otherwise");
  run->add_option("--decode", arguments.decode,
                  "exact, or fast to let large JPEGs decode at a reduced scale")
      ->capture_default_str();
  run->add_option("--max-pixels", arguments.options.limits.max_pixels, "Refuse larger pictures")
      ->capture_default_str();
  return run;
}

void add_run_command(CLI::App& app, Arguments& arguments) {
  CLI::App* run =
      add_picture_command(app, "run", "Give a model's answer for each picture", arguments);
  run->add_option("--draw", arguments.run.draw_into,
                  "Also save each picture with its answer drawn on it; no file is overwritten")
      ->type_name("DIR");
  CLI::Option* out = run->add_option("--out", arguments.run.out,
                                     "Write JSON lines to this new file, not the screen")
                         ->type_name("FILE");
  CLI::Option* resume = run->add_flag("--resume", arguments.run.resumes,
                                      "Add only the pictures that have no line in it yet")
                            ->needs(out);
  run->add_flag("--overwrite", arguments.run.overwrites, "Replace it if it exists")
      ->needs(out)
      ->excludes(resume);
  run->footer(
      "Example: inferry run timm/resnet18.a1_in1k cat.jpg photos/\nA picture that fails costs only "
      "its own answer, and makes the exit status 1.");
}

void add_commands(CLI::App& app, Arguments& arguments) {
  add_run_command(app, arguments);
  add_picture_command(app, "bench", "Time a model on your pictures", arguments)
      ->add_option("--seconds", arguments.seconds, "Half one at a time, and half as a stream")
      ->check(CLI::Range(0.0, 86'400.0))
      ->capture_default_str();
  add_model_command(app, "inspect",
                    "Show a model's engine, inputs, outputs and resolved inferry.yaml", arguments);

  add_eval_options(
      *add_model_command(app, "eval", "Score a model on labelled pictures: top-1, mAP or mIoU",
                         arguments),
      arguments.eval);
  add_tune_command(app, arguments.tune);
  CLI::App* serving = app.add_subcommand("serve", "Answer over HTTP and gRPC");
  add_serve_options(*add_engine_options(serving, arguments), arguments.serving);

  CLI::App* init =
      app.add_subcommand("init", "Draft an inferry.yaml for a bare network, marking each guess");
  init->add_option("FILE", arguments.model, "The network's file")->required();
  init->footer(
      "Prints the draft, and saves it beside FILE unless there is an inferry.yaml already.");

  CLI::App* pull = app.add_subcommand(
      "pull", "Fetch and convert a model into a plain folder, and print its path");
  pull->add_option("NAME", arguments.model,
                   "A Hugging Face name, or a Paddle 3 folder to convert for the native engines")
      ->required();
  pull->add_option("--out", arguments.out, "A new or empty folder for a copy")->type_name("DIR");
}

bool dispatch(const std::string& command, const Arguments& arguments, const Hooks& hooks) {
  if (command == "init") return init(arguments.model);
  if (command == "tune") return tune(arguments.tune, hooks.tune);
  if (command == "pull") {
    if (!hooks.pull)
      throw Error(ErrorCode::unsupported,
                  "pull needs the Python package: pip install 'inferry[export]'");
    print(hooks.pull(arguments.model, arguments.out).string() + "\n");
    return true;
  }
  if (command == "eval" && !hooks.evaluate)
    throw Error(ErrorCode::unsupported,
                "eval needs the Python package: pip install 'inferry[eval]'");
  const ModelOptions options = arguments.resolved_options();
  if (command == "serve") return serve(arguments.serving, options, hooks);
  const std::filesystem::path model =
      hooks.resolve ? hooks.resolve(arguments.model) : std::filesystem::path(arguments.model);
  if (command == "eval") {
    return print_evaluation(hooks.evaluate(load(model, options), arguments.eval), arguments.as_json,
                            arguments.eval.per_class);
  }
  if (command == "bench")
    return bench(model, options, arguments.run.inputs, arguments.seconds, arguments.as_json);
  return command == "run" ? run(model, options, arguments.run, arguments.as_json)
                          : inspect(model, options, arguments.as_json);
}

}  // namespace

int main(const std::vector<std::string>& arguments, const Hooks& hooks) {
  try {
    CLI::App app(
        "Runs trained vision models, with exactly the preprocessing that they were trained with.",
        "inferry");
    app.set_version_flag("--version", std::string(version()));
    app.require_subcommand(0, 1);
    Arguments parsed;
    add_commands(app, parsed);
    try {
      app.parse(std::vector(arguments.rbegin(), arguments.rend()));
    } catch (const CLI::ParseError& error) {
      if (error.get_exit_code() == 0) return app.exit(error);
      report(std::string(error.what()) + "; see --help");
      return kWrongUsage;
    }
    if (app.get_subcommands().empty()) {
      print(app.help());
      return kWrongUsage;
    }
    return dispatch(app.get_subcommands()[0]->get_name(), parsed, hooks) ? 0 : kFailed;
  } catch (const std::exception& error) {
    report(error.what());
    return kFailed;
  }
}

}  // namespace inferry::cli
