#include "cli/commands.h"

#include <unistd.h>

#include <atomic>
#include <cctype>
#include <csignal>

#include "cli/bench_command.h"
#include "cli/output.h"
#include "cli/progress_view.h"
#include "codegen/llvm/targets.h"
#include "driver/reports/phrases.h"
#include "driver/reports/reports.h"

namespace tilewright {
namespace {

std::string shell_word(const std::string& word) {
  const auto is_plain = [](unsigned char letter) {
    return std::isalnum(letter) != 0 || contains(std::string_view("+,-./:=_"), letter);
  };
  if (!word.empty() && std::ranges::all_of(word, is_plain)) return word;
  std::string quoted = "'";
  for (const char letter : word) quoted += letter == '\'' ? R"('\'')" : std::string(1, letter);
  return quoted + "'";
}

/// Records apply only under the flags that they were tuned with, so this repeats them all.
std::string compile_command(const ModelOptions& options,
                            const std::vector<std::string>& constants) {
  std::vector<std::string> words = {"tilewright", "compile", options.model};
  const auto add = [&](const char* flag, const std::string& value) {
    words.insert(words.end(), {flag, value});
  };
  add("--db", options.database);
  if (options.target != "host") add("--target", options.target);
  if (options.threads != 0) add("--threads", std::to_string(options.threads));
  const ImportOptions& import = options.import;
  for (const auto& [name, size] : import.dims) add("--dim", fmt::format("{}={}", name, size));
  const auto list = [](const std::vector<int64_t>& numbers, std::string_view separator) {
    return join(map_each(numbers, [](int64_t number) { return std::to_string(number); }),
                separator);
  };
  for (const auto& [name, sizes] : import.samples) add("--sample", name + "=" + list(sizes, ","));
  for (const auto& [name, dims] : import.shapes) add("--shape", name + "=" + list(dims, "x"));
  for (const std::string& constant : constants) add("--set", constant);
  for (const auto& [output, input] : import.states)
    add("--state", fmt::format("{}={}", output, input));
  for (const std::string& name : import.outputs) add("--output", name);
  if (!import.gradients.empty()) add("--grad", join(import.gradients, ","));
  if (!options.winograd) words.emplace_back("--no-winograd");
  if (options.bf16) words.emplace_back("--bf16");
  add("-o", NameSupply().fresh(options.model.stem().string()));
  return phrases::labelled_lines("Next", map_each(words, shell_word), " \\");
}

std::atomic<bool> is_interrupted = false;

/// The first signal lets the session record what it has and sum up. A second does not wait.
void on_interrupt(int /*signal*/) {
  if (is_interrupted.exchange(true)) _exit(1);
}

void tune(const Request& request) {
  for (const int signal : {SIGINT, SIGTERM}) std::signal(signal, on_interrupt);
  TuneControls controls = request.controls;
  controls.should_stop = [] { return is_interrupted.load(); };
  const TuneResult result = [&] {
    ProgressView view;
    return tune_model(
        request.model, request.seconds, [&](const TuneProgress& progress) { view.show(progress); },
        controls);
  }();
  warn(result.warnings);
  ModelOptions tuned = request.model;
  tuned.import.samples = result.samples;
  print(report(result) + compile_command(tuned, request.constants));
  if (request.model.model.extension() == ".te") {
    print("Paste:   add --emit schedule to that, for schedules to keep in the file\n");
  }
}

void inspect(const Request& request) {
  const InspectResult result = inspect_model(request.model);
  if (result.build) warn(result.build->warnings);
  print(report(result));
}

template <typename Result>
void show(const Result& result) {
  warn(result.build.warnings);
  print(report(result));
}

void compile(const Request& request) {
  OutputFile depfile("--depfile", request.depfile, {request.model.model, request.model.database});
  const CompileResult result = compile_model(request.model, request.destination);
  if (depfile.is_wanted()) depfile.write(dependency_rule(result), result.build.sources);
  depfile.commit();
  show(result);
}

template <typename Result>
void show_database(const Result& result) {
  warn(result.warnings);
  print(report(result));
}

void prune(const Request& request) {
  PruneOptions options = request.pruning;
  if (options.only_target) options.only_target = resolve_target(*options.only_target, 1).name;
  for (const auto& file : request.databases) show_database(prune_database(file, options));
}

}  // namespace

void execute(const Request& request) {
  switch (request.command) {
    case Command::Help: print(request.help); break;
    case Command::Compile: compile(request); break;
    case Command::Run: show(run_model(request.model, request.inputs, request.destination)); break;
    case Command::Verify:
      show(verify_model(request.model, {request.data, request.inputs, request.tolerance}));
      break;
    case Command::Bench: bench(request); break;
    case Command::Tune: tune(request); break;
    case Command::Inspect: inspect(request); break;
    case Command::DbList:
      for (const auto& file : request.databases) show_database(list_database(file));
      break;
    case Command::DbMerge:
      show_database(merge_databases(request.databases, request.destination));
      break;
    case Command::DbPrune: prune(request); break;
  }
}

}  // namespace tilewright
