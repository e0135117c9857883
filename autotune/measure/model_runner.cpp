#include "autotune/measure/model_runner.h"

#include <fmt/format.h>

#include <algorithm>

namespace tilewright {

/// A result takes the place of the tensor that died last, which keeps the caches as warm as a
/// library's planned arena does.
ModelRunner::ModelRunner(const std::vector<Program>& kernels,
                         std::shared_ptr<tuning::Worker> worker, Views views,
                         const std::unordered_map<Buffer, Array>& data)
    : kernels_(kernels), worker_(std::move(worker)), views_(std::move(views)) {
  std::unordered_map<Buffer, size_t> last_use;
  for (size_t i = 0; i < kernels_.size(); ++i) {
    for (const Stage& stage : kernels_[i].stages) last_use[views_.site_of(stage.tensor).home] = i;
  }
  size_t slots = 0;
  std::vector<std::shared_ptr<tuning::Memory>> unused;
  for (size_t i = 0; i < kernels_.size(); ++i) {
    for (const Buffer& output : kernels_[i].outputs) {
      const Buffer home = views_.site_of(output).home;
      if (memory_.contains(home)) continue;
      if (unused.empty()) unused.push_back(worker_->shared(fmt::format("slot {}", slots++)));
      memory_[home] = unused.back();
      unused.pop_back();
    }
    for (const Stage& stage : kernels_[i].stages) {
      const Buffer home = views_.site_of(stage.tensor).home;
      const auto placed = memory_.find(home);
      if (placed == memory_.end()) {
        if (!stage.is_computed())
          memory_[home] = memory_for_data(stage, data.contains(home) ? &data.at(home) : nullptr);
      } else if (!placed->second->contents && last_use.at(home) == i) {
        add_once(unused, placed->second);
      }
    }
  }
}

/// Weights are not packed again for each candidate: any order of them takes the same time.
std::shared_ptr<tuning::Memory> ModelRunner::memory_for_data(const Stage& stage,
                                                             const Array* given) {
  const auto* constant = stage.as<Constant>();
  auto memory = worker_->shared(constant != nullptr
                                    ? fmt::format("constant {}", fmt::ptr(constant->data.data()))
                                    : "input " + stage.name());
  if (memory->contents) return memory;
  const DType type = stage.tensor.type();
  const int64_t count = estimate(stored_bytes(stage.tensor, stage.layout)) / byte_size(type);
  if (constant != nullptr) given = &constant->data;
  memory->contents = given != nullptr ? *given : random_array(type, {count}, memory_.size());
  return memory;
}

tuning::Pass ModelRunner::pass_of(const std::vector<const CompiledSchedule*>& assignment) {
  tuning::Pass pass;
  for (size_t i = 0; i < assignment.size(); ++i) {
    pass.calls.push_back({assignment[i]->object});
    for (const auto& [stage, layout] : assignment[i]->arguments) {
      const Buffer& tensor = kernels_[i].stages[stage].tensor;
      const auto [home, offset] = views_.site_of(tensor);
      const std::shared_ptr<tuning::Memory>& memory = memory_.at(home);
      memory->bytes = std::max(memory->bytes, offset + estimate(stored_bytes(tensor, layout)));
      pass.calls.back().buffers.push_back({memory, offset});
    }
  }
  return pass;
}

}  // namespace tilewright
