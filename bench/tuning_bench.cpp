// Tunes a model in several sessions, each from nothing, and races the results against each other.
//
//   tuning_bench MODEL [NAME=N...] SESSION...
//
// NAME=N fixes a size. A session is SECONDS, SECONDS:guided:SEED or SECONDS:random:SEED. With
// TILEWRIGHT_RECORDS set to a folder, the records stay there, and a session that has some is not
// run again.

#include <fmt/format.h>
#include <unistd.h>

#include <deque>
#include <regex>

#include "bench/bursts.h"
#include "codegen/library/loaded_model.h"
#include "codegen/llvm/targets.h"
#include "driver/commands/model_inputs.h"
#include "driver/commands/tune.h"
#include "driver/compile/build_model.h"
#include "ir/large_stack.h"

namespace tilewright {
namespace {

constexpr int kRounds = 41;

struct Contestant {
  std::string name;
  std::filesystem::path database = {};
  TuneProgress session = {};
  std::vector<double> seconds = {};
};

Contestant tune(ModelOptions options, const std::string& name,
                const std::filesystem::path& folder) {
  std::smatch parts;
  if (!std::regex_match(name, parts, std::regex(R"((\d+)(:(guided|random):(\d+))?)"))) {
    refuse("{} is not SECONDS, SECONDS:guided:SEED or SECONDS:random:SEED", quote(name));
  }
  options.database = folder / fmt::format("{}-{}.jsonl", options.model.stem().string(), name);
  if (exists(options.database)) return {name, options.database};
  const TuneControls controls{parts[3] == "random" ? Search::Random : Search::Guided,
                              parts[4].matched ? std::stoull(parts[4]) : 0};
  return {name, options.database,
          tune_model(options, std::stod(parts[1]), nullptr, controls).totals};
}

void race(ModelOptions options, std::vector<Contestant>& contestants) {
  const Target target = resolve_target(options.target, options.threads);
  std::deque<LoadedModel> models;
  std::vector<Array> inputs;
  for (const Contestant& contestant : contestants) {
    options.database = contestant.database;
    const ModelPlan plan = plan_model(options, target);
    models.emplace_back(build_model(plan, target, options).model);
    inputs = read_inputs(plan.inputs, {}, MissingInput::IsRandom);
  }
  for (int round = 0; round < kRounds; ++round) {
    for (size_t i = 0; i < models.size(); ++i) {
      contestants[i].seconds.push_back(time_burst([&] { models[i].time_calls(inputs); }));
    }
  }
}

void print(const std::vector<Contestant>& contestants) {
  fmt::print("{:<14} {:>8} {:>7} {:>9} {:>9} {:>8}\n", "session", "took", "trials", "a second",
             "time", "speed");
  for (const auto& [name, database, session, seconds] : contestants) {
    std::vector<double> ratios(seconds.size());
    std::ranges::transform(contestants.front().seconds, seconds, ratios.begin(), std::divides());
    fmt::print("{:<14} {:>6.1f} s {:>7} {:>9.1f} {:>6.2f} ms {:>7.3f}x\n", name,
               session.elapsed_seconds, session.trials,
               session.trials / std::max(session.elapsed_seconds, 1e-9), 1e3 * median(seconds),
               median(ratios));
  }
}

void run(std::span<char*> words) {
  if (words.size() < 2) refuse("usage: tuning_bench MODEL [NAME=N...] SESSION...");
  const char* kept = std::getenv("TILEWRIGHT_RECORDS");
  const std::filesystem::path folder = kept != nullptr ? kept
                                                       : std::filesystem::temp_directory_path() /
                                                             fmt::format("tilewright-{}", getpid());
  create_directories(folder);
  ModelOptions options{.model = words.front()};
  std::vector<Contestant> contestants{{"untuned"}};
  for (const std::string word : words.subspan(1)) {
    if (const size_t sign = word.find('='); sign != std::string::npos) {
      options.import.dims[word.substr(0, sign)] = std::stoll(word.substr(sign + 1));
    } else {
      contestants.push_back(tune(options, word, folder));
    }
  }
  race(options, contestants);
  print(contestants);
  if (kept == nullptr) remove_all(folder);
}

}  // namespace
}  // namespace tilewright

int main(int count, char** arguments) {
  try {
    tilewright::run_on_large_stack([&] { tilewright::run({arguments + 1, arguments + count}); });
  } catch (const std::exception& error) {
    std::fprintf(stderr, "%s\n", error.what());
    return 1;
  }
}
