#include "cli/command_line.h"

#include <CLI/CLI.hpp>
#include <span>
#include <sstream>

#include "driver/reports/version.h"
#include "ir/error.h"
#include "runtime/team.h"

namespace tilewright {
namespace {

/// The flags as they were typed. Only one command runs, so all the commands share them.
struct Flags {
  std::string model;
  std::string target = "host";
  std::string database;
  int threads = 0;
  std::vector<std::string> dims;
  std::vector<std::string> shapes;
  std::vector<std::string> samples;
  std::vector<std::string> outputs;
  std::vector<std::string> gradients;
  std::vector<std::string> constants;
  std::vector<std::string> states;
  std::vector<std::string> listings;
  std::string dump_folder;
  std::string level;
  bool no_winograd = false;
  bool bf16 = false;
  bool tf32 = false;

  std::string destination;
  std::vector<std::string> inputs;
  std::string tuning_time = "120s";
  std::string bench_time = "2s";
  std::string json;
  std::string report;
  std::string baseline;
  std::vector<std::string> most_slowdown;
  std::string depfile;
  std::string data;
  Tolerance tolerance;
  std::string search = "guided";
  uint64_t seed = 0;

  std::vector<std::string> databases;
  PruneOptions pruning;
};

/// One value each time, or it would swallow a MODEL that follows it.
CLI::Option* add_repeatable(CLI::App& command, const std::string& flag, const std::string& form,
                            std::vector<std::string>& values, const std::string& help) {
  return command.add_option(flag, values, help)->type_name(form)->allow_extra_args(false);
}

CLI::App& add_command(CLI::App& app, Flags& flags, const std::string& name, const std::string& help,
                      const std::string& example) {
  CLI::App& command = *app.add_subcommand(name, help);
  command.footer("Example: tilewright " + name + " " + example);
  command
      .add_option("MODEL", flags.model,
                  "An ONNX file, a TensorFlow frozen graph, or a .te kernel file")
      ->required()
      ->type_name("");
  command
      .add_option(
          "--target", flags.target,
          "host (default), x86-64-v3, x86-64-v4, x86-64-v4+vnni, several with commas, aarch64, c, "
          "cuda:sm_80, or 'llvm "
          "-mcpu=CPU'")
      ->type_name("TARGET");
  command.add_option("--db", flags.database, "Tuning records")->type_name("FILE");
  command
      .add_option("--threads", flags.threads,
                  "Threads to tune, schedule and time for (default: all available cores)")
      ->check(CLI::Range(0, int{TW_MAX_THREADS}).description(""))
      ->type_name("N");
  add_repeatable(command, "--dim", "NAME=N", flags.dims, "Fix a symbolic size");
  add_repeatable(command, "--shape", "INPUT=1x3x8", flags.shapes, "Fix an input's shape");
  add_repeatable(command, "--sample", "NAME=N,...", flags.samples,
                 "Values of a symbolic size to tune and time for");
  add_repeatable(command, "--set", "INPUT=VALUE", flags.constants,
                 "Make an input a constant: a number, true, false, a list or a .npy file");
  add_repeatable(command, "--state", "OUTPUT=INPUT", flags.states,
                 "Keep an output for the next call's input; * on both sides matches any text");
  add_repeatable(command, "--output", "NAME", flags.outputs,
                 "A tensor to return in place of the model's outputs");
  add_repeatable(command, "--grad", "A,B", flags.gradients,
                 "Also return d_A and d_B, given an input d_y for each float output y")
      ->delimiter(',');
  add_repeatable(command, "--emit", "FORMS", flags.listings,
                 "Also write any of loops,schedule,llvm,asm,ptx")
      ->delimiter(',')
      ->check(CLI::IsMember({"loops", "schedule", "llvm", "asm", "ptx"}).description(""));
  command
      .add_option("--dump-passes", flags.dump_folder,
                  "Write the graph and the loops after each pass")
      ->type_name("DIR");
  command.add_flag(
      "--bf16", flags.bf16,
      "Let products of f32 multiply in bf16, where the target has instructions for it");
  command.add_flag("--no-winograd", flags.no_winograd,
                   "Direct convolutions: they round better, and make a smaller library");
  command.add_flag("--tf32", flags.tf32, "Let a GPU's tensor cores round f32 factors to 10 bits");
  command.add_option("-O", flags.level, "-O0: no fusion, no blocked layouts, plain schedules")
      ->check(CLI::IsMember({"0"}).description(""))
      ->type_name("0");
  return command;
}

CLI::Option* add_file(CLI::App& command, const std::string& flag, std::string& path,
                      const std::string& help) {
  const auto is_named = [](const std::string& text) { return text.empty() ? "name a file" : ""; };
  return command.add_option(flag, path, help)->type_name("FILE")->check(is_named);
}

void add_measured_inputs(CLI::App& command, Flags& flags) {
  add_repeatable(command, "--input", "NAME=FILE", flags.inputs,
                 "The data to measure on, which gives the samples too");
}

void add_bench_command(CLI::App& app, Flags& flags) {
  CLI::App& bench =
      add_command(app, flags, "bench", "Time the model and each of its kernels",
                  "model.onnx --db tuning.jsonl --json now.json --report now.html\n"
                  "         tilewright bench model.onnx --baseline old.json --max-slowdown 5%");
  bench.add_option("--time", flags.bench_time, "How long, in s, m or h (default: 2s)")
      ->type_name("TIME");
  add_measured_inputs(bench, flags);
  add_file(bench, "--json", flags.json, "Write the results as JSON; - for standard output");
  add_file(bench, "--report", flags.report, "Write them as one HTML page, with charts");
  CLI::Option* baseline = add_file(bench, "--baseline", flags.baseline,
                                   "Show what has changed since an earlier --json");
  bench
      .add_option("--max-slowdown", flags.most_slowdown,
                  "Exit with 1 if the model is slower by more than this, and beyond noise")
      ->type_name("PERCENT")
      ->expected(1)
      ->allow_extra_args(false)
      ->needs(baseline);
}

void add_commands(CLI::App& app, Flags& flags) {
  CLI::App& compile =
      add_command(app, flags, "compile", "Write a stand-alone library: NAME.h, NAME.a and NAME.so",
                  "model.onnx --dim batch=1 --db tuning.jsonl -o out/resnet");
  compile.add_option("-o", flags.destination, "Where to write; NAME starts every symbol")
      ->required()
      ->type_name("DIR/NAME");
  add_file(compile, "--depfile", flags.depfile, "List the files that were read, for Make or Ninja");

  CLI::App& tune = add_command(app, flags, "tune", "Search for faster schedules on this machine",
                               "model.onnx --dim batch=1 --db tuning.jsonl --time 2m");
  tune.get_option("--db")->description("The records to append to")->required();
  tune.add_option("--time", flags.tuning_time, "How long, in s, m or h (default: 120s)")
      ->type_name("TIME");
  tune.add_option("--search", flags.search, "guided (default), or random as a yardstick")
      ->check(CLI::IsMember({"guided", "random"}).description(""))
      ->type_name("KIND");
  tune.add_option("--seed", flags.seed, "For the search's random numbers (default: 0)")
      ->type_name("N");

  add_measured_inputs(tune, flags);

  CLI::App& run = add_command(app, flags, "run", "Compile, run, and write each output as .npy",
                              "model.onnx --input image=cat.npy -o results");
  add_repeatable(run, "--input", "NAME=FILE", flags.inputs, "A .npy or ONNX .pb tensor")
      ->allow_extra_args();
  run.add_option("-o", flags.destination, "The folder to write to")->required()->type_name("DIR");

  CLI::App& verify = add_command(app, flags, "verify",
                                 "Check compiled results against test data or the interpreter",
                                 "model.onnx --data test_data_set_0");
  CLI::Option* data =
      verify
          .add_option("DATA,--data", flags.data,
                      "A test_data_set_* folder, or one that holds some (default: the model's)")
          ->type_name("DIR");
  add_repeatable(verify, "--input", "NAME=FILE", flags.inputs, "In place of a random tensor")
      ->allow_extra_args()
      ->excludes(data);
  verify
      .add_option("--rtol", flags.tolerance.relative, "The error allowed, relative to an element")
      ->check(CLI::NonNegativeNumber.description(""));
  verify.add_option("--atol", flags.tolerance.absolute, "The error allowed on top of that")
      ->check(CLI::NonNegativeNumber.description(""));

  add_bench_command(app, flags);
  add_command(app, flags, "inspect", "List inputs, outputs, operators, kernels and memory",
              "model.onnx");
}

void add_database_commands(CLI::App& app, Flags& flags) {
  CLI::App& db = *app.add_subcommand("db", "List, merge or prune files of tuning records");
  db.require_subcommand(1);
  db.footer("Example: tilewright db list tuning.jsonl");
  const auto add = [&](const std::string& name, const std::string& help,
                       const std::string& example) {
    CLI::App* command = db.add_subcommand(name, help);
    command->footer("Example: tilewright db " + name + " " + example);
    command->add_option("FILE", flags.databases, "Tuning records")->required()->type_name("");
    return command;
  };
  add("list", "Show the records that apply, by target", "tuning.jsonl");
  add("merge", "Add the records of files to another; the greater gain wins",
      "a.jsonl b.jsonl -o all.jsonl")
      ->add_option("-o", flags.destination, "The file to add to, which may be new")
      ->required()
      ->type_name("FILE");
  CLI::App* prune = add("prune", "Drop all but the records that apply", "tuning.jsonl");
  prune->add_flag("--keep-trials", flags.pruning.keeps_trials,
                  "Keep what later tuning learns from");
  prune->add_option("--target", flags.pruning.only_target, "Also drop the records of other targets")
      ->type_name("TARGET");
}

ModelOptions model_options(const Flags& flags) {
  const auto wants = [&](const char* form) { return contains(flags.listings, form); };
  if (flags.tf32 && !flags.target.starts_with("cuda"))
    throw UsageError("--tf32 is for a GPU; drop it, or add --target cuda:sm_80");
  std::vector<std::filesystem::path> constant_files;
  return {.model = flags.model,
          .import = {.dims = parse_sizes("--dim", flags.dims),
                     .samples = parse_samples(flags.samples),
                     .shapes = parse_shapes(flags.shapes),
                     .outputs = flags.outputs,
                     .gradients = flags.gradients,
                     .constants = parse_constants(flags.constants, constant_files),
                     .states = parse_states(flags.states)},
          .target = flags.target + (flags.tf32 && !flags.target.ends_with("+tf32") ? "+tf32" : ""),
          .threads = flags.threads,
          .database = flags.database,
          .optimize = flags.level.empty(),
          .listings = {.loops = wants("loops"),
                       .llvm = wants("llvm"),
                       .assembly = wants("asm"),
                       .ptx = wants("ptx")},
          .lists_schedules = wants("schedule"),
          .winograd = !flags.no_winograd,
          .bf16 = flags.bf16,
          .dump_folder = flags.dump_folder,
          .constant_files = constant_files};
}

BenchFiles bench_files(const Flags& flags) {
  BenchFiles files{flags.json, flags.report, flags.baseline};
  for (const std::string& text : flags.most_slowdown) {
    files.most_slowdown = parse_percentage("--max-slowdown", text);
  }
  return files;
}

const std::map<std::string, Command>& commands() {
  static const std::map<std::string, Command> table = {
      {"compile", Command::Compile}, {"tune", Command::Tune},
      {"run", Command::Run},         {"verify", Command::Verify},
      {"bench", Command::Bench},     {"inspect", Command::Inspect},
      {"db list", Command::DbList},  {"db merge", Command::DbMerge},
      {"db prune", Command::DbPrune}};
  return table;
}

/// CLI11 would only say that a command is required.
void check_command_name(const CLI::App& app, std::span<const char* const> words) {
  const auto names = map_each(app.get_subcommands({}), std::mem_fn(&CLI::App::get_name));
  if (names.empty() || words.empty() || words[0][0] == '-') return;
  if (!contains(names, words[0])) {
    throw UsageError(fmt::format("{} is not a command; use one of {}{}", quote(words[0]),
                                 join(names), suggest(words[0], names)));
  }
  check_command_name(*app.get_subcommand(words[0]), words.subspan(1));
}

/// "tune", or "db list".
std::string chosen_command(const CLI::App& app) {
  const CLI::App& command = *app.get_subcommands().front();
  return command.get_name() +
         (command.get_subcommands().empty() ? "" : " " + chosen_command(command));
}

}  // namespace

Request parse_command_line(int count, const char* const* arguments) {
  CLI::App app("Compiles a neural network or a kernel file into a stand-alone library.",
               "tilewright");
  app.set_version_flag("--version", "tilewright " + version());

  app.require_subcommand(1);
  Flags flags;
  add_commands(app, flags);
  add_database_commands(app, flags);
  app.footer(R"(Examples:
  tilewright inspect model.onnx
  tilewright tune model.onnx --db tuning.jsonl --time 2m
  tilewright compile model.onnx --db tuning.jsonl -o out/net
  tilewright bench model.onnx --db tuning.jsonl --report report.html

Each command has a --help of its own.)");
  if (count > 1) check_command_name(app, std::span(arguments + 1, count - 1));
  try {
    app.parse(count, arguments);
  } catch (const CLI::Success& shown) {
    std::ostringstream help;
    app.exit(shown, help);
    return {.command = Command::Help, .help = help.str()};
  } catch (const CLI::ParseError& error) {
    throw UsageError(error.what());
  }
  const Command command = commands().at(chosen_command(app));
  ModelOptions model = model_options(flags);
  if (command == Command::Tune || command == Command::Bench)
    model.measured_inputs = parse_inputs(flags.inputs);
  return {
      .command = command,
      .model = std::move(model),
      .destination = flags.destination,
      .inputs = parse_inputs(flags.inputs),
      .seconds = parse_duration(command == Command::Tune ? flags.tuning_time : flags.bench_time),
      .data = flags.data,
      .tolerance = flags.tolerance,
      .controls = {flags.search == "random" ? Search::Random : Search::Guided, flags.seed},
      .constants = flags.constants,
      .databases = {flags.databases.begin(), flags.databases.end()},
      .pruning = flags.pruning,
      .bench = bench_files(flags),
      .depfile = flags.depfile};
}

}  // namespace tilewright
