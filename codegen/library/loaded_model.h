// A compiled model inside this process, on the same runtime and tables as in a library.
#pragma once

#include <memory>
#include <vector>

#include <functional>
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
  void call(const std::vector<tw_tensor>& inputs, std::vector<tw_tensor>& outputs);
  /// Waits for the work that calls have left to a GPU.
  void synchronize();
  /// Outputs that the call described, as arrays that outlive the next one.
  [[nodiscard]] std::vector<Array> copy_out(const std::vector<tw_tensor>& outputs) const;

  void reset() { tw_reset(context_.get()); }
  void seed(uint64_t seed) { tw_seed(context_.get(), seed); }
  /// The sizes as the last call has left them, or as the running one has them.
  [[nodiscard]] SizeValues sizes() const;

  /// Copies one buffer of a kernel call into an array of the right size.
  using BufferReader = std::function<void(size_t buffer, Array& to)>;
  /// Runs once, and calls `visit` just after the first time that each kernel call is made.
  void trace(const std::vector<Array>& inputs,
             const std::function<void(size_t call, const BufferReader&)>& visit);

  /// Runs once, and returns the seconds that each of the model's kernel calls took in all.
  std::vector<double> time_calls(const std::vector<Array>& inputs);
  /// The same for the whole run, with nothing observing it. On a GPU it leaves out the copies.
  double time_run(const std::vector<Array>& inputs);

 private:
  std::vector<tw_tensor> call(const std::vector<Array>& inputs);
  /// Runs once. `observer` gets what a tw_observer does, and must not throw.
  template <typename Observer>
  void observe(const std::vector<Array>& inputs, Observer observer);
  std::vector<double> time_calls_on_gpu(const std::vector<Array>& inputs);

  std::vector<Buffer> outputs_;
  Array weights_;
  ModelTables tables_;
  std::vector<JitKernel> code_;
  std::vector<tw_kernel*> kernels_;
  tw_model model_ = {};
  std::unique_ptr<tw_context, void (*)(tw_context*)> context_ = {nullptr, tw_destroy};
};

}  // namespace tilewright
