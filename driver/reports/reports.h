// The results of the commands, as text for people.
#pragma once

#include <string>

#include "autotune/database/maintenance.h"
#include "driver/commands/bench/baseline.h"
#include "driver/commands/compile.h"
#include "driver/commands/inspect.h"
#include "driver/commands/run.h"
#include "driver/commands/tune.h"
#include "driver/commands/verify.h"

namespace tilewright {

std::string report(const CompileResult& result);
std::string report(const RunResult& result);
std::string report(const VerifyResult& result);
std::string report(const InspectResult& result);
std::string report(const BenchResult& result);
std::string report(const BenchComparison& comparison, const BenchResult& result);
std::string report(const TuneResult& result);
std::string report(const DatabaseListing& listing);
std::string report(const DatabaseChange& change);

/// One line, without its end.
std::string report(const TuneProgress& progress);
/// A heading, and a row for each of the kernels that take the most time.
std::string report_kernels(const TuneProgress& progress, size_t most_rows);

}  // namespace tilewright
