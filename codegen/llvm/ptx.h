// The launches of a kernel as PTX, through LLVM's NVPTX back end. Nothing of CUDA's is needed.
#pragma once

#include <string>
#include <vector>

#include "ir/stmt.h"
#include "ir/target.h"

namespace tilewright {

struct DeviceCode {
  struct Entry {
    std::string name;
    int64_t shared_bytes;
  };

  std::string ptx;
  /// In the order of the function's statements. Each takes the address at which to report a failed
  /// check, the scratch memory, its buffers and its variables, all in 64 bits.
  std::vector<Entry> entries;
  std::vector<std::string> check_messages;
  /// Empty unless asked for.
  std::string llvm;
};

/// `function` has been through `gpu::run_loop_passes`.
DeviceCode compile_launches(const Function& function, const Target& target, bool lists_llvm);

}  // namespace tilewright
