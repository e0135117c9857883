#include "codegen/llvm/cuda_target.h"

#include <llvm/MC/MCSubtargetInfo.h>
#include <llvm/MC/TargetRegistry.h>
#include <llvm/TargetParser/Triple.h>
#include <tuple>
#include <utility>

#include "codegen/gpu/device.h"
#include "codegen/llvm/machine.h"
#include "ir/error.h"

namespace tilewright {
namespace {

constexpr int kOldestSm = 75;
constexpr int64_t kMostMultiprocessors = 4096;
constexpr int64_t kKiB = 1024;

/// The best-known GPU of each generation. That of the tensor cores is the rate of `mma.sync`.
GpuModel model_for(int sm) {
  if (sm >= 120) return {170, 128, 1024, 100 * kKiB};  // RTX 5090
  if (sm >= 100) return {148, 128, 2560, 228 * kKiB};  // B200
  if (sm >= 90) return {132, 128, 2560, 228 * kKiB};   // H100
  if (sm >= 89) return {128, 128, 1024, 100 * kKiB};   // RTX 4090
  if (sm >= 86) return {82, 128, 1024, 100 * kKiB};    // RTX 3090
  if (sm >= 80) return {};                             // A100
  return {40, 64, 1024, 64 * kKiB, 64 * kKiB};         // T4
}

bool is_known(int sm) {
  const std::unique_ptr<llvm::MCSubtargetInfo> nvptx(
      find_back_end("nvptx64").createMCSubtargetInfo(llvm::Triple("nvptx64"), "", ""));
  return sm >= kOldestSm && nvptx->isCPUStringValid(fmt::format("sm_{}", sm));
}

/// Its compute capability, or the latest known one before it, and its multiprocessors.
std::pair<int, int64_t> this_gpu() {
  try {
    gpu::Device device(kOldestSm);
    int sm = device.handle().compute_capability;
    while (!is_known(sm)) --sm;
    return {sm, device.handle().multiprocessors};
  } catch (const UserError& error) {
    refuse("the target 'cuda' means this machine's GPU; name another one as in cuda:sm_80. Here {}",
           error.what());
  }
}

}  // namespace

Target describe_cuda(const std::string& spelling) {
  llvm::SmallVector<llvm::StringRef> words;
  llvm::StringRef(spelling).split(words, '+');
  int sm = 0;
  std::optional<int64_t> multiprocessors;
  if (words[0] == "cuda") {
    std::tie(sm, multiprocessors) = this_gpu();
  } else if (!words[0].consume_front("cuda:sm_") || words[0].getAsInteger(10, sm) ||
             !is_known(sm)) {
    refuse(
        "the target {} names no known compute capability from 7.5 on; write one as in cuda:sm_75, "
        "cuda:sm_80 or cuda:sm_90",
        quote(spelling));
  }
  bool allows_tf32 = false;
  for (llvm::StringRef word : std::span(words).subspan(1)) {
    int64_t count = 0;
    if (word == "tf32") {
      allows_tf32 = true;
    } else if (word.consume_front("sms=") && !word.getAsInteger(10, count) && count > 0 &&
               count <= kMostMultiprocessors) {
      multiprocessors = count;
    } else {
      refuse(
          "the target {} has an option that is not known; it takes +tf32, and +sms=N for 1 to {} "
          "multiprocessors",
          quote(spelling), kMostMultiprocessors);
    }
  }

  Target target{.kind = Target::Kind::Gpu,
                .name = fmt::format("cuda:sm_{}", sm),
                .sm = sm,
                .core = {.vector_bytes = 16},
                .gpu = model_for(sm)};
  if (multiprocessors && multiprocessors != target.gpu.multiprocessors) {
    target.gpu.multiprocessors = *multiprocessors;
    target.name += fmt::format("+sms={}", *multiprocessors);
  }
  if (allows_tf32) target.name += "+tf32";
  for (const Instruction& instruction : instruction_table()) {
    if (sm >= instruction.first_sm && (instruction.llvm_rounding.empty() || allows_tf32))
      target.instructions.push_back(&instruction);
  }
  return target;
}

}  // namespace tilewright
