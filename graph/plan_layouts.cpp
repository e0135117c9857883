#include "graph/plan_layouts.h"

#include <algorithm>
#include <optional>

#include "graph/dataflow.h"
#include "graph/patterns.h"

namespace tilewright {
namespace {

struct Blocking {
  int axis;
  int64_t block;
};

/// The axis that `index` follows one to one, from any start, as in a concatenation.
std::optional<int> followed_axis(const Index& index, const std::vector<Var>& axes) {
  for (int axis = 0; axis < std::ssize(axes); ++axis) {
    if (index.coefficient(axes[axis]) == 1 && !(index - axes[axis]).has_axes()) return axis;
  }
  return std::nullopt;
}

class LayoutPlanner {
 public:
  LayoutPlanner(Program& program, const Target& target, const Pins& pins)
      : program_(program), flow_(program), target_(target), pins_(pins) {}

  void run() {
    for (Stage& stage : program_.stages) {
      if (const auto pinned = pins_.layouts.find(stage.name()); pinned != pins_.layouts.end()) {
        stage.layout = pinned->second;
        continue;
      }
      std::optional<Blocking> blocking = inherited(stage);
      if (!blocking) blocking = from_weights(stage);
      // Blocks of the last axis would lie as they do in row-major order.
      const int rank = stage.tensor.rank();
      if (blocking && blocking->axis + 1 < rank && blocking->block > 1) {
        stage.layout = Layout::blocked(rank, blocking->axis, blocking->block);
      }
    }
  }

 private:
  [[nodiscard]] const Stage& source(const Load& read) const {
    return program_.stages[flow_.positions.at(read.buffer)];
  }

  /// The blocking of the largest operand whose blocked axis `stage` keeps.
  [[nodiscard]] std::optional<Blocking> inherited(const Stage& stage) const {
    std::optional<Blocking> best;
    double largest = -1;
    for (const Load& read : stage.reads()) {
      const std::optional<Layout::Part> inner = source(read).layout.inner_block();
      if (!inner || typical_elements(read.buffer) <= largest) continue;
      if (const auto axis = followed_axis(read.indices[inner->axis], stage.axes())) {
        best = Blocking{*axis, inner->block};
        largest = typical_elements(read.buffer);
      }
    }
    return best;
  }

  /// A convolution's channel is the axis that picks its weights. If several do, it is the one that
  /// the data does not depend on, and of those the last.
  [[nodiscard]] std::optional<Blocking> from_weights(const Stage& stage) const {
    if (stage.tensor.rank() < 3 || stage.as<Reduce>() == nullptr) return std::nullopt;
    // A convolution of one channel with one tap sums a single product, so it is not heavy.
    if (!is_heavy(stage) && typical_steps(stage) > 1) return std::nullopt;
    const std::vector<Load> reads = stage.reads();
    const std::vector<Var> axes = stage.axes();
    std::optional<Blocking> best;
    for (int axis = 0; axis < std::ssize(axes); ++axis) {
      bool picks_weights = false;
      bool picks_data = false;
      for (const Load& read : reads) {
        const bool is_weights = source(read).as<Constant>() != nullptr;
        (is_weights ? picks_weights : picks_data) |= uses(read, axes[axis]);
      }
      if (!picks_weights) continue;
      const Blocking blocking{axis, target_.lanes(stage.tensor.type())};
      if (!picks_data || !best) best = blocking;
    }
    return best;
  }

  Program& program_;
  Dataflow flow_;
  const Target& target_;
  const Pins& pins_;
};

}  // namespace

void plan_layouts(Graph& graph, const Target& target, const Pins& pins) {
  LayoutPlanner(graph.program, target, pins).run();
}

}  // namespace tilewright
