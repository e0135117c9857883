// Small programs at awkward sizes, and a strict way to run a schedule of one.
#pragma once

#include <gtest/gtest.h>

#include <random>
#include <string>
#include <vector>

#include "ir/target.h"
#include "schedules/schedule.h"

namespace tilewright {

class Dice {
 public:
  explicit Dice(uint64_t seed) : engine_(seed) {}

  int64_t below(int64_t limit) { return static_cast<int64_t>(engine_() % limit); }
  bool one_in(int64_t count) { return below(count) == 0; }
  int64_t among(const std::vector<int64_t>& options) { return pick(options); }

  template <typename T>
  const T& pick(const std::vector<T>& options) {
    return options[below(std::ssize(options))];
  }

 private:
  std::mt19937_64 engine_;
};

struct Sample {
  Program program;
  std::vector<Array> inputs;
};

std::vector<std::string> sample_names();
/// Sizes are 1, prime, or next to a multiple of a vector. Some are symbolic, and those may be 0.
Sample make_sample(const std::string& name, Dice& dice);

/// The machine's own target, and the same with half its vector width and registers.
Target pick_target(Dice& dice);

/// Runs the schedule with every buffer against a protected page and all undefined memory poisoned,
/// and compares the results with the interpreter's.
testing::AssertionResult matches_interpreter(const Sample& sample, const Schedule& schedule,
                                             const Target& target, Dice& dice);

/// How many cases a property test tries: `usual`, times $TILEWRIGHT_TEST_EFFORT if that is set.
int case_count(int usual);

}  // namespace tilewright
