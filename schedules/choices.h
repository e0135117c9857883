// A point in a schedule space.
#pragma once

#include <algorithm>
#include <map>
#include <optional>
#include <string>
#include <vector>

#include "ir/support.h"

namespace tilewright {

/// A space is a function that asks named questions, each with its options ranked best guess first.
/// Unanswered questions take the first option, so empty choices give the default schedule, and a
/// tuner explores by changing one answer at a time.
class Choices {
 public:
  using Answers = std::map<std::string, int>;

  struct Question {
    std::string name;
    int options;
    int answer;
  };

  Choices() = default;
  explicit Choices(Answers answers) : answers_(std::move(answers)) {}
  /// Any option of each question, with equal chances.
  static Choices at_random(uint64_t seed) {
    Choices choices;
    choices.seed_ = seed;
    return choices;
  }

  template <typename Option>
  Option pick(const std::string& name, const std::vector<Option>& ranked) {
    const int options = static_cast<int>(ranked.size());
    const auto given = answers_.find(name);
    int answer = given == answers_.end() ? 0 : std::min(given->second, options - 1);
    if (seed_) answer = static_cast<int>(mix_hash(*seed_, asked_.size()) % ranked.size());
    if (options > 1) asked_.push_back({name, options, answer});
    return ranked.at(answer);
  }

  [[nodiscard]] const std::vector<Question>& asked() const { return asked_; }

  /// What was answered. First options are left out, so that each point has one spelling.
  [[nodiscard]] Answers answers() const {
    Answers answers;
    for (const Question& question : asked_) {
      if (question.answer != 0) answers[question.name] = question.answer;
    }
    return answers;
  }

 private:
  Answers answers_;
  std::optional<uint64_t> seed_;
  std::vector<Question> asked_;
};

}  // namespace tilewright
