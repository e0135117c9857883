// Times kernels where they will run: inside the whole model.
//
// A kernel timed alone finds its weights in the cache and its input in the wrong core, and the
// schedule that wins there is often not the one that wins in the model. Here the kernels run in
// order on shared tensors, each timed as it goes by. That is also cheap, as one pass tries a new
// schedule for every kernel at once.
#pragma once

#include <unordered_map>
#include <vector>

#include "autotune/measure/compiled_schedule.h"

namespace tilewright {

class ModelRunner {
 public:
  /// `kernels`, in running order, must outlive it. Symbolic sizes take their estimates.
  /// Runners on one worker share their workspace, and the weights that they have in common.
  ModelRunner(const std::vector<Program>& kernels, std::shared_ptr<tuning::Worker> worker,
              Views views = {}, const std::unordered_map<Buffer, Array>& data = {});

  /// One run of the model with these candidates, one for each kernel.
  tuning::Pass pass_of(const std::vector<const CompiledSchedule*>& assignment);

 private:
  std::shared_ptr<tuning::Memory> memory_for_data(const Stage& stage, const Array* given);

  const std::vector<Program>& kernels_;
  std::shared_ptr<tuning::Worker> worker_;
  Views views_;
  std::unordered_map<Buffer, std::shared_ptr<tuning::Memory>> memory_;  // By home.
};

}  // namespace tilewright
