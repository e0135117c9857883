#include "autotune/explorer.h"

#include "schedules/space.h"

namespace tilewright {
namespace {

/// After this many proposals in a row that were seen before, the space counts as exhausted.
constexpr int kPatience = 60;

void answer(Choices::Answers& answers, const std::string& question, size_t option) {
  if (option == 0) {
    answers.erase(question);
  } else {
    answers[question] = static_cast<int>(option);
  }
}

}  // namespace

std::optional<Proposal> Explorer::next() {
  for (int attempt = 0; attempt < kPatience; ++attempt) {
    const Answers answers = neighbour().value_or(mutant(centre_.answers()));
    if (!claim(answers)) continue;
    Choices choices(answers);
    Schedule schedule = choose_schedule(kernel_, target_, choices);
    if (schedules_.empty()) move_to(choices);
    const auto lines = map_each(schedule.steps(), [](const Step& step) { return to_string(step); });
    if (schedules_.insert(join(lines)).second) return Proposal{choices, std::move(schedule)};
  }
  return std::nullopt;
}

void Explorer::move_to(const Choices& choices) {
  centre_ = choices;
  note(choices);
}

void Explorer::note(const Choices& choices) {
  for (const Choices::Question& asked : choices.asked()) {
    const auto known = std::ranges::find(questions_, asked.name, &Choices::Question::name);
    if (known == questions_.end()) {
      questions_.push_back(asked);
    } else {
      known->options = std::max(known->options, asked.options);
    }
  }
}

std::optional<Choices::Answers> Explorer::neighbour() const {
  const Answers centre = centre_.answers();
  int most_options = 0;
  for (const auto& question : centre_.asked())
    most_options = std::max(most_options, question.options);
  for (int option = 0; option < most_options; ++option) {
    for (const Choices::Question& question : centre_.asked()) {
      if (option >= question.options) continue;
      Answers answers = centre;
      answer(answers, question.name, option);
      if (!tried_.contains(answers)) return answers;
    }
  }
  return std::nullopt;
}

Choices::Answers Explorer::mutant(Answers parent) {
  for (bool goes_on = !questions_.empty(); goes_on; goes_on = random_() % 2 == 0) {
    const Choices::Question& question = questions_[random_() % questions_.size()];
    const auto given = parent.find(question.name);
    const size_t before = given == parent.end() ? 0 : given->second;
    const size_t option = draw_rank(question.options - 1);
    answer(parent, question.name, option < before ? option : option + 1);
  }
  return parent;
}

Choices::Answers Explorer::child(const Answers& mother, const Answers& father) {
  Answers answers;
  for (const Choices::Question& question : questions_) {
    const Answers& parent = random_() % 2 == 0 ? mother : father;
    if (const auto given = parent.find(question.name); given != parent.end())
      answers.insert(*given);
  }
  return answers;
}

size_t Explorer::draw_rank(size_t count) {
  return std::min({random_() % count, random_() % count});
}

}  // namespace tilewright
