// From the text after `--target` to a description of the machine.
#pragma once

#include <string>
#include <vector>

#include "ir/target.h"

namespace tilewright {

/// Takes `host`, `x86-64-v3`, `x86-64-v4`, `aarch64`, `c`, `cuda:sm_80` with or without `+tf32`, or
/// TVM's `llvm -mcpu=... -mattr=... -mtriple=...`. The target's name is such a spelling too, but
/// never `host`: it names the processor. 0 threads means all available cores. Of several x86
/// levels, it gives the highest that runs here, or else the lowest.
Target resolve_target(const std::string& spelling, int threads);
/// Also takes several x86 levels with commas between them, and gives the highest first.
std::vector<Target> resolve_targets(const std::string& spelling, int threads);

/// Whether this process can call its kernels on its own memory.
bool runs_here(const Target& target);
/// Refuses a target whose code this machine's CPU cannot run.
void check_runs_here(const Target& target);
/// Resolves and checks, a GPU too. A simulated one gets another name, so that no report or tuning
/// record passes its times off as a GPU's.
Target target_to_run(const std::string& spelling, int threads);

/// The version of the LLVM that generates the code, as in "22.1.0".
std::string llvm_version();

bool is_aarch64(const Target& target);
/// The instruction sets that the target's code may use, as runtime/cpu.h wants them: " avx fma ".
std::string required_features(const Target& target, bool uses_tiles = true);

}  // namespace tilewright
