// The charts of the report, each with its heading and a line on how to read it.
#pragma once

#include "driver/commands/bench.h"
#include "driver/reports/bench/markup.h"

namespace tilewright::html {

Markup roofline_chart(const BenchResult& result);
Markup time_chart(const BenchResult& result);
/// Without tuning records, these two say how to get some.
Markup gain_chart(const BenchResult& result);
Markup progress_chart(const BenchResult& result);
/// Time against size. Nothing unless there are several samples.
Markup size_chart(const BenchResult& result);

}  // namespace tilewright::html
