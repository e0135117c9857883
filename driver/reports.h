// The results of the commands, as text for people.
#pragma once

#include <string>

#include "driver/bench.h"
#include "driver/compile.h"
#include "driver/inspect.h"
#include "driver/run.h"
#include "driver/tune.h"
#include "driver/verify.h"

namespace tilewright {

std::string report(const CompileResult& result);
std::string report(const RunResult& result);
std::string report(const VerifyResult& result);
std::string report(const InspectResult& result);
std::string report(const BenchResult& result);
std::string report(const TuneResult& result);

/// One line, without its end.
std::string report(const TuneProgress& progress);

}  // namespace tilewright
