// Lays out the workspace, phase by phase.
//
// A phase's part holds its temporaries, the kernels' shared scratch memory, and a home for each
// output whose shape is new, and on a GPU for each input. Last comes the threads' scratch memory.
#pragma once

#include <functional>
#include <vector>

#include "codegen/library/formulas.h"
#include "codegen/library/phases.h"

namespace tilewright {

class Workspace {
 public:
  using Value = Formulas::Value;
  using Measure = std::function<Value(const Index&)>;

  /// Offsets and sizes.
  struct Part {
    Value floor;
    Value scratch;
    Value end;
    Value thread_bytes;
  };

  /// `measure` gives the value of a size.
  Workspace(const CompiledModel& model, const Phases& phases, Formulas& formulas, Measure measure);

  /// Lays out the next phase.
  Part add_phase();

  /// The ports that a phase binds, among the inputs followed by the outputs.
  [[nodiscard]] const std::vector<size_t>& ports_of(size_t phase) const { return ports_[phase]; }
  [[nodiscard]] Value temporary(size_t position) const { return temporaries_.at(position); }
  [[nodiscard]] Value home(size_t port) const { return homes_.at(port); }

 private:
  void raise(Value& level, Value to) { level = formulas_.combine(TW_MAX, level, to); }
  Value aligned(const Index& size);

  const CompiledModel& model_;
  const Phases& phases_;
  Formulas& formulas_;
  Measure measure_;
  /// By phase.
  std::vector<std::vector<size_t>> members_;
  std::vector<std::vector<size_t>> ports_;
  std::vector<Part> parts_;

  std::vector<Value> temporaries_;
  std::vector<Value> ends_;
  std::vector<Value> homes_;
};

/// What a context allocates at the estimated sizes, with the target's thread count.
int64_t workspace_bytes(const CompiledModel& model);

}  // namespace tilewright
