// Makes a plain store of each masked store that has one lane.
//
// LLVM 22 does so itself on x86, but too wide if it has first merged the store with a narrowing
// conversion: a 16-bit lane becomes a 4-byte `vmovd`, which overwrites the next element.
// Only codegen/llvm's own .cpp files include this.
#pragma once

namespace llvm {
class Module;
}

namespace tilewright {

/// Runs after LLVM's passes, which may be the first to find that a mask is constant.
void scalarize_one_lane_stores(llvm::Module& module);

}  // namespace tilewright
