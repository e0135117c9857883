// A schedule that a person wrote for one kernel, in a kernel file or through the C++ interface.
//
// It also says what the kernel is: the stage `result`, every computed stage whose loops or storage
// a step changes, and all that lies between those. Other stages are fused and scheduled as usual.
#pragma once

#include <string>
#include <vector>

#include "schedules/step.h"

namespace tilewright {

/// Where something was written, for messages. Empty if it was not in a file.
struct SourcePlace {
  /// "blur.te:7:3"
  std::string position;
  /// The line, and a caret under the column.
  std::string excerpt;
};

struct UserSchedule {
  std::string result;
  std::vector<Step> steps;
  SourcePlace place = {};
  /// One for each step, or none.
  std::vector<SourcePlace> step_places = {};
};

}  // namespace tilewright
