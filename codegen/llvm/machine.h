// LLVM's back ends, for the other files of this folder.
#pragma once

#include <cstdint>
#include <string>

#include "ir/target.h"

namespace llvm {
class Module;
class Target;
}  // namespace llvm

namespace tilewright {

/// Sets LLVM up on the first call.
const llvm::Target& find_back_end(const std::string& triple);

/// Gives an empty module the target's triple and data layout.
void prepare_module(llvm::Module& module, const Target& target);

/// Checks the module, then runs a pipeline spelled as for `opt -passes=`.
void run_llvm_passes(llvm::Module& module, const Target& target, const char* pipeline);

enum class CodeForm : uint8_t { Object, Assembly };

/// Position-independent code. The module is fit for nothing afterwards.
std::string emit_code(llvm::Module& module, const Target& target, CodeForm form);

}  // namespace tilewright
