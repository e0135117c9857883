// The figures of a benchmark's tables, which the terminal and the page both show.
#pragma once

#include "driver/commands/bench/baseline.h"
#include "driver/reports/phrases.h"

namespace tilewright::phrases {

Cells figure_headings();
Cells figure_cells(const BenchResult& result, size_t kernel);

Cells change_headings();
Cells change_cells(const Change& change);

}  // namespace tilewright::phrases
