// `tilewright bench`, with the files that it reads and writes.
#pragma once

#include "cli/command_line.h"

namespace tilewright {

/// Refuses, after all is printed and written, a model that has slowed by more than is allowed.
void bench(const Request& request);

}  // namespace tilewright
