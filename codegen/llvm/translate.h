// Loop IR to LLVM IR, with explicit vectors.
#pragma once

#include <string>
#include <vector>

#include "codegen/llvm/ptx.h"
#include "ir/stmt.h"
#include "ir/target.h"

namespace llvm {
class Module;
}

namespace tilewright {

/// Defines `function.name` in `module` as a tw_kernel (see runtime/kernel.h) with external linkage.
/// `function` has been through `run_loop_passes`. Returns the messages of its run-time checks:
/// check number n has the message at position n - 1. For a GPU, `device` has its launches.
std::vector<std::string> translate(const Function& function, const Target& target,
                                   llvm::Module& module, const DeviceCode* device = nullptr);

}  // namespace tilewright
