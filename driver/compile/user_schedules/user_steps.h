// The stages that the steps of a user schedule name, and refusals that point at a step.
#pragma once

#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "schedules/user_schedule.h"

namespace tilewright {

struct Mention {
  std::string stage;
  /// The position of the step.
  size_t step = 0;
  /// False if the step only reads the stage, as `cache_read` and `prefetch` do.
  bool is_changed = true;
};

/// In order, and without the stages that the steps themselves make.
std::vector<Mention> mentions_in(const std::vector<Step>& steps);

/// The names that the steps give to new stages.
std::vector<std::string> stages_made_by(const std::vector<Step>& steps);

/// Throws a UserError that shows the step at that position, or else the schedule's first line.
[[noreturn]] void refuse_at(const UserSchedule& user_schedule, std::optional<size_t> step,
                            std::string_view reason);

}  // namespace tilewright
