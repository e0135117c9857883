// A benchmark as one HTML page. It has no script and loads nothing.
#pragma once

#include <string>

#include "driver/commands/bench/baseline.h"

namespace tilewright {

/// `comparison` may be null.
std::string to_html(const BenchResult& result, const BenchComparison* comparison = nullptr);

}  // namespace tilewright
