// A point in a schedule space.
#pragma once

#include <algorithm>
#include <map>
#include <string>
#include <vector>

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

  template <typename Option>
  Option pick(const std::string& name, const std::vector<Option>& ranked) {
    const int options = static_cast<int>(ranked.size());
    const auto given = answers_.find(name);
    const int answer = given == answers_.end() ? 0 : std::min(given->second, options - 1);
    if (options > 1) asked_.push_back({name, options, answer});
    return ranked.at(answer);
  }

  [[nodiscard]] const std::vector<Question>& asked() const { return asked_; }

 private:
  Answers answers_;
  std::vector<Question> asked_;
};

}  // namespace tilewright
