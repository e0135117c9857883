#include "driver/compile/user_schedules/user_steps.h"

#include <set>

#include "ir/error.h"
#include "ir/support.h"

namespace tilewright {
namespace {

std::vector<std::string> made_stages(const Step& step) {
  if (const auto* read = std::get_if<steps::CacheRead>(&step)) return {read->copy};
  if (const auto* write = std::get_if<steps::CacheWrite>(&step)) return {write->local};
  if (const auto* factor = std::get_if<steps::RFactor>(&step)) {
    return {factor->partial, factor->partial + "_total"};
  }
  if (const auto* matrix = std::get_if<steps::AsMatrix>(&step)) {
    return {matrix->product, matrix->product + "_left", matrix->product + "_right"};
  }
  return {};
}

bool only_reads(const Step& step, const std::string& stage) {
  if (const auto* read = std::get_if<steps::CacheRead>(&step)) return read->reader != stage;
  if (const auto* hint = std::get_if<steps::Prefetch>(&step)) return hint->loop.stage != stage;
  return false;
}

std::vector<std::string> stages_in(const Step& step) {
  std::vector<std::string> names;
  rename(
      step, [&](const std::string& name) { return names.emplace_back(name); },
      [](const LoopName& name) { return name.loop; });
  return names;
}

/// "partial_1" without its number: `rfactor` makes such a stage for each member of a tuple.
std::string without_number(const std::string& name) {
  const size_t mark = name.find_last_not_of("0123456789");
  return mark != std::string::npos && name[mark] == '_' ? name.substr(0, mark) : name;
}

}  // namespace

std::vector<Mention> mentions_in(const std::vector<Step>& steps) {
  std::vector<Mention> mentions;
  std::set<std::string> made;
  std::set<std::string> partials;
  for (size_t i = 0; i < steps.size(); ++i) {
    const Step& step = steps[i];
    for (const std::string& name : made_stages(step)) made.insert(name);
    for (const std::string& name : stages_in(step)) {
      if (made.contains(name) || partials.contains(without_number(name))) continue;
      mentions.push_back({name, i, !only_reads(step, name)});
    }
    if (const auto* factor = std::get_if<steps::RFactor>(&step)) partials.insert(factor->partial);
  }
  return mentions;
}

std::vector<std::string> stages_made_by(const std::vector<Step>& steps) {
  std::vector<std::string> names;
  for (const Step& step : steps) append(names, made_stages(step));
  return names;
}

void refuse_at(const UserSchedule& user_schedule, std::optional<size_t> step,
               std::string_view reason) {
  const bool has_place = step && *step < user_schedule.step_places.size();
  const SourcePlace& place = has_place ? user_schedule.step_places[*step] : user_schedule.place;
  const std::string subject = step ? to_string(user_schedule.steps.at(*step)) + ": " : "";
  if (place.position.empty()) {
    refuse("the schedule of {}: {}{}", quote(user_schedule.result), subject, reason);
  }
  refuse("{}: {}{}\n{}", place.position, subject, reason, place.excerpt);
}

}  // namespace tilewright
