// From a lowered kernel to machine code.
#pragma once

#include <string>
#include <vector>

#include "codegen/loop_pass.h"
#include "ir/stmt.h"
#include "ir/target.h"

namespace tilewright {

/// Which intermediate forms to keep as text.
struct ListingOptions {
  bool loops = false;
  bool llvm = false;
  bool assembly = false;
  bool ptx = false;
  LoopObserver after_pass = nullptr;
};

/// A relocatable ELF object that defines `symbol` as a tw_kernel (see runtime/kernel.h), and all
/// that a caller must know about it.
struct KernelObject {
  std::string symbol;
  std::string bytes;

  std::vector<Buffer> inputs;
  std::vector<Buffer> outputs;
  std::vector<Var> sizes;
  Index shared_scratch_bytes;
  Index thread_scratch_bytes;
  /// Check number n has the message at position n - 1.
  std::vector<std::string> check_messages;

  // Empty unless asked for.
  std::string loops;
  std::string llvm;
  std::string assembly;
  std::string ptx = {};

  /// Whether its buffers are a GPU's, and its team a tw_gpu.
  bool is_for_gpu = false;
  /// Whether it has a TileOp, for which a process must ask the system first.
  bool uses_tiles = false;
};

/// Runs the loop passes and LLVM. Any number of threads may call it at once; each keeps its own
/// back end, so a thread's first call is the slowest.
KernelObject compile_kernel(const Function& lowered, const Target& target,
                            const ListingOptions& listings = {});

}  // namespace tilewright
