// The grammar of statements. Each ends with its line.
//
//   input NAME: TYPE[SIZE, ...]
//   const NAME = VALUE
//   let NAME[AXIS: EXTENT, ...] = VALUE      and the same with "output"
//   let NAME, ... = VALUE
//   schedule NAME { one step a line }
#pragma once

#include "frontends/te/syntax.h"

namespace tilewright::te {

syntax::File parse(const Source& source);

/// Reads text that is in no file, and holds only schedules.
std::vector<UserSchedule> parse_schedules(std::string_view text);

}  // namespace tilewright::te
