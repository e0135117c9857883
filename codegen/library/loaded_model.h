// A compiled model inside this process, on the same runtime and tables as in a library.
#pragma once

#include <memory>
#include <vector>

#include "codegen/library/tables.h"
#include "codegen/llvm/jit.h"
#include "runtime/library.h"

namespace tilewright {

/// `dims` must outlive the result. DLPack has no const, but the runtime never writes to an input.
tw_tensor as_tensor(DType type, const std::vector<int64_t>& dims, const void* data);

class LoadedModel {
 public:
  /// Refuses a model that cannot run on this machine. `threads` is as for a library's context;
  /// without it, the count is the target's.
  explicit LoadedModel(const CompiledModel& model, std::optional<int> threads = {});
  LoadedModel(const LoadedModel&) = delete;
  LoadedModel& operator=(const LoadedModel&) = delete;

  /// What a library would refuse is a UserError with the same text.
  std::vector<Array> run(const std::vector<Array>& inputs);

  /// On the caller's memory, as a library's generic entry does.
  void call(const std::vector<tw_tensor>& inputs, std::vector<tw_tensor>& outputs,
            tw_observer* observer = nullptr, void* data = nullptr);
  /// Waits for the work that calls have left to a GPU.
  void synchronize();
  /// Outputs that the call described, as arrays that outlive the next one.
  [[nodiscard]] std::vector<Array> copy_out(const std::vector<tw_tensor>& outputs) const;

  /// Runs once, and returns the seconds that each of the model's kernel calls took.
  std::vector<double> time_calls(const std::vector<Array>& inputs);
  /// The same for the whole run, with nothing observing it. On a GPU it leaves out the copies.
  double time_run(const std::vector<Array>& inputs);

 private:
  std::vector<tw_tensor> call(const std::vector<Array>& inputs, tw_observer* observer = nullptr,
                              void* data = nullptr);

  std::vector<Buffer> outputs_;
  Array weights_;
  ModelTables tables_;
  std::vector<JitKernel> code_;
  std::vector<tw_kernel*> kernels_;
  tw_model model_ = {};
  std::unique_ptr<tw_context, void (*)(tw_context*)> context_ = {nullptr, tw_destroy};
};

}  // namespace tilewright
