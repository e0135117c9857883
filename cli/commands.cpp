#include "cli/commands.h"

#include <unistd.h>

#include <cctype>
#include <cerrno>
#include <cstdio>

#include "driver/reports.h"
#include "ir/error.h"

namespace tilewright {
namespace {

/// A reader that stops early, such as `head`, is not a failure.
void print(const std::string& text) {
  const bool is_written =
      std::fwrite(text.data(), 1, text.size(), stdout) == text.size() && std::fflush(stdout) == 0;
  if (is_written || errno == EPIPE) return;
  refuse("cannot write to standard output: {}", std::generic_category().message(errno));
}

void warn(const std::vector<std::string>& warnings) {
  for (const std::string& warning : warnings) {
    std::fprintf(stderr, "tilewright: warning: %s\n", warning.c_str());
  }
}

/// Redraws one line on a terminal. Elsewhere it adds a line every few seconds.
class ProgressView {
 public:
  explicit ProgressView(double budget_seconds) : budget_seconds_(budget_seconds) {}
  ProgressView(const ProgressView&) = delete;
  ProgressView& operator=(const ProgressView&) = delete;
  ~ProgressView() {
    if (is_terminal_) std::fputs("\r\033[K", stderr);
  }

  void show(const TuneProgress& progress) {
    if (is_terminal_) {
      const double done = std::min(progress.elapsed_seconds / budget_seconds_, 1.0);
      const std::string bar(static_cast<size_t>(done * kBarWidth), '#');
      // Without wrapping, or a narrow terminal would scroll.
      std::fprintf(stderr, "\r\033[?7l[%-*s] %s\033[K\033[?7h", kBarWidth, bar.c_str(),
                   report(progress).c_str());
    } else if (progress.elapsed_seconds >= next_line_seconds_) {
      std::fprintf(stderr, "%s\n", report(progress).c_str());
      next_line_seconds_ = progress.elapsed_seconds + kSecondsPerLine;
    }
  }

 private:
  static constexpr int kBarWidth = 10;
  static constexpr double kSecondsPerLine = 5;

  double budget_seconds_;
  double next_line_seconds_ = 0;
  bool is_terminal_ = isatty(STDERR_FILENO) != 0;
};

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
std::string compile_command(const ModelOptions& options) {
  std::vector<std::string> words = {"tilewright", "compile", options.model};
  const auto add = [&](const char* flag, const std::string& value) {
    words.insert(words.end(), {flag, value});
  };
  add("--db", options.database);
  if (options.target != "host") add("--target", options.target);
  if (options.threads != 0) add("--threads", std::to_string(options.threads));
  const ImportOptions& import = options.import;
  for (const auto& [name, size] : import.dims) add("--dim", fmt::format("{}={}", name, size));
  for (const auto& [name, size] : import.samples) add("--sample", fmt::format("{}={}", name, size));
  for (const auto& [name, dims] : import.shapes) {
    const auto extents = map_each(dims, [](int64_t extent) { return std::to_string(extent); });
    add("--shape", name + "=" + join(extents, "x"));
  }
  for (const std::string& name : import.outputs) add("--output", name);
  if (!import.gradients.empty()) add("--grad", join(import.gradients, ","));
  add("-o", NameSupply().fresh(options.model.stem().string()));
  return join(map_each(words, shell_word), " ");
}

void tune(const Request& request) {
  const TuneResult result = [&] {
    ProgressView view(request.seconds);
    return tune_model(request.model, request.seconds,
                      [&](const TuneProgress& progress) { view.show(progress); });
  }();
  warn(result.warnings);
  print(report(result) + "Next:    " + compile_command(request.model) + "\n");
  if (request.model.model.extension() == ".te") {
    print("Paste:   add --emit schedule to that, for the schedules as text to keep in the file\n");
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

}  // namespace

void execute(const Request& request) {
  switch (request.command) {
    case Command::Help: print(request.help); break;
    case Command::Compile: show(compile_model(request.model, request.destination)); break;
    case Command::Run: show(run_model(request.model, request.inputs, request.destination)); break;
    case Command::Verify:
      show(verify_model(request.model, {request.data, request.inputs, request.tolerance}));
      break;
    case Command::Bench: show(bench_model(request.model, request.seconds)); break;
    case Command::Tune: tune(request); break;
    case Command::Inspect: inspect(request); break;
  }
}

}  // namespace tilewright
