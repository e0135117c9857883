// Cuts a model's calls into phases, within which all sizes are known; see tw_phase.
#pragma once

#include <optional>
#include <unordered_map>
#include <vector>

#include "codegen/library/compiled_model.h"

namespace tilewright {

struct Phase {
  size_t block = 0;
  /// The last phase that always runs before it.
  std::optional<size_t> dominator;
  /// It has the calls from `begin` up to `end`.
  size_t begin = 0;
  size_t end = 0;
  /// The sizes that have new values when it starts.
  std::vector<Var> new_sizes = {};
};

class Phases {
 public:
  /// Looks only at the model's blocks, and at the sizes that its calls decide.
  explicit Phases(const CompiledModel& model);

  [[nodiscard]] const std::vector<Phase>& all() const { return phases_; }
  /// At least one, whatever the model has.
  [[nodiscard]] const std::vector<BasicBlock>& blocks() const { return blocks_; }
  /// The block past the last has the phase past the last.
  [[nodiscard]] size_t first_of(size_t block) const { return firsts_[block]; }
  [[nodiscard]] size_t last_of(size_t block) const { return firsts_[block + 1] - 1; }
  [[nodiscard]] size_t of_call(size_t call) const;

  /// The first phase, in the region of the phase `user`, that knows `sizes` as that one does.
  [[nodiscard]] size_t earliest(const std::vector<Index>& sizes, size_t user) const;

  /// The phase that checks and binds a port, among the inputs followed by the outputs. An input
  /// that only one arm of a branch reads waits for that, since callers pass anything for it
  /// otherwise.
  [[nodiscard]] size_t of_port(const CompiledModel& model, size_t port) const;

 private:
  /// The outermost arm that has `block`, or else region 0.
  [[nodiscard]] size_t arm_around(size_t block) const;

  std::vector<BasicBlock> blocks_;
  std::vector<Phase> phases_;
  std::vector<size_t> firsts_;
  /// For each size, the phases for which it is new.
  std::unordered_map<Var, std::vector<size_t>> renewals_;
};

}  // namespace tilewright
