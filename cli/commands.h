// Calls the driver, and prints: results to standard output, the rest to standard error.
#pragma once

#include "cli/command_line.h"

namespace tilewright {

void execute(const Request& request);

}  // namespace tilewright
