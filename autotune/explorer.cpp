#include "autotune/explorer.h"

#include "schedules/cpu/space.h"

namespace tilewright {
namespace {

/// After this many proposals in a row that were seen before, the space counts as exhausted.
constexpr int kPatience = 60;

/// The first option is left out, so that each point has one spelling.
void answer(Choices::Answers& answers, const std::string& question, int option) {
  if (option == 0) {
    answers.erase(question);
  } else {
    answers[question] = option;
  }
}

}  // namespace

std::optional<Proposal> Explorer::next() {
  for (int attempt = 0; attempt < kPatience; ++attempt) {
    std::optional<Choices::Answers> answers = untried_neighbour();
    if (!answers) answers = random_neighbour();
    if (!tried_.insert(*answers).second) continue;
    Choices choices(*answers);
    Schedule schedule = cpu_schedule(kernel_, target_, choices);
    if (schedules_.empty()) move_to(choices);
    const auto lines = map_each(schedule.steps(), [](const Step& step) { return to_string(step); });
    if (schedules_.insert(join(lines)).second) return Proposal{choices, std::move(schedule)};
  }
  return std::nullopt;
}

Choices::Answers Explorer::centre_answers() const {
  Choices::Answers answers;
  for (const Choices::Question& question : centre_) answer(answers, question.name, question.answer);
  return answers;
}

std::optional<Choices::Answers> Explorer::untried_neighbour() const {
  const Choices::Answers centre = centre_answers();
  int most_options = 0;
  for (const auto& question : centre_) most_options = std::max(most_options, question.options);
  for (int option = 0; option < most_options; ++option) {
    for (const Choices::Question& question : centre_) {
      if (option >= question.options) continue;
      Choices::Answers answers = centre;
      answer(answers, question.name, option);
      if (!tried_.contains(answers)) return answers;
    }
  }
  return std::nullopt;
}

Choices::Answers Explorer::random_neighbour() {
  Choices::Answers answers = centre_answers();
  const uint64_t changes = centre_.empty() ? 0 : 2 + (random_() % 2);
  for (uint64_t i = 0; i < changes; ++i) {
    const Choices::Question& question = centre_[random_() % centre_.size()];
    // The smaller of two draws favours the better guesses.
    const auto draw = [&] { return static_cast<int>(random_() % question.options); };
    answer(answers, question.name, std::min({draw(), draw()}));
  }
  return answers;
}

}  // namespace tilewright
