// From a schedule to the loop IR.
#pragma once

#include <string>
#include <vector>

#include "ir/stmt.h"
#include "schedules/schedule.h"

namespace tilewright {

struct Lowered {
  /// Its buffers have their physical shapes. Its outputs are the program's, in order.
  Function function;
  /// What to pass as each of the function's inputs: an Input stage, or a Constant to be packed
  /// into the stage's layout.
  std::vector<Stage> inputs;
};

/// Throws ScheduleError if the steps do not fit together.
Lowered lower(const Schedule& schedule, const std::string& name);

/// Has `whole` take the inputs and sizes of `part` too, where it does not yet. Returns the body of
/// `part` on those. With `shares_outputs`, it also writes to the outputs of `whole`.
Stmt join_arguments(Lowered& whole, const Lowered& part, bool shares_outputs = true);

}  // namespace tilewright
