// Running one kernel on arrays, inside the compiler.
//
//   CompiledKernel kernel(compile_kernel(lower(schedule, "k").function, target), target.threads);
//   kernel.bind(inputs, outputs);
//   for (...) kernel.run();
#pragma once

#include <vector>

#include "codegen/llvm/jit.h"
#include "codegen/llvm/object.h"
#include "codegen/team.h"
#include "schedules/schedule.h"
#include "te/interpreter.h"

namespace tilewright {

class CompiledKernel {
 public:
  CompiledKernel(KernelObject object, int threads);

  [[nodiscard]] const KernelObject& object() const { return object_; }

  /// Chooses what `run` works on, and allocates its scratch memory. The arrays are in their
  /// physical layouts; their types and element counts are checked.
  void bind(const std::vector<Array>& inputs, const std::vector<Array>& outputs,
            const SizeValues& sizes = {});

  /// Costs one indirect call beyond the kernel. A failed run-time check is a UserError.
  void run();

 private:
  KernelObject object_;
  JitKernel code_;
  Team team_;
  Array scratch_ = Array(DType::U8, {0});
  std::vector<Array> arrays_;
  std::vector<void*> buffers_;
  std::vector<int64_t> sizes_;
};

/// What `interpret` computes for the schedule's program, but with compiled code. Inputs and outputs
/// are in logical order, whatever their layouts.
std::vector<Array> compile_and_run(const Schedule& schedule, const Target& target,
                                   const std::vector<Array>& inputs);

}  // namespace tilewright
