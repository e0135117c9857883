#include "graph/plan_layouts.h"

#include <algorithm>
#include <optional>

#include "graph/dataflow.h"
#include "graph/patterns.h"
#include "te/contraction.h"
#include "te/quantization.h"

namespace tilewright {
namespace {

constexpr int64_t kLineBytes = 64;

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
  LayoutPlanner(Program& program, const PassOptions& options)
      : program_(program), flow_(program), options_(options) {}

  void run() {
    for (Stage& stage : program_.stages) {
      if (const auto required = options_.constraints.layouts.find(stage.name());
          required != options_.constraints.layouts.end()) {
        stage.layout = required->second;
        if (const auto inner = stage.layout.inner_block())
          blockings_[stage.tensor] = {inner->axis, inner->block};
        continue;
      }
      std::optional<Blocking> blocking = inherited(stage);
      const bool is_free = !blocking;
      if (is_free) blocking = from_weights(stage);
      // Blocks of the last axis would lie as they do in row-major order.
      const int rank = stage.tensor.rank();
      if (!blocking || blocking->axis + 1 == rank) continue;
      const int64_t block = is_free ? decide_block(stage, *blocking) : blocking->block;
      if (block == 1) continue;
      blockings_[stage.tensor] = {blocking->axis, block};
      stage.layout = (options_.target.is_gpu() ? gpu_layout(stage, blocking->axis)
                                               : narrow_layout(stage, blocking->axis))
                         .value_or(Layout::blocked(rank, blocking->axis, block));
    }
  }

 private:
  [[nodiscard]] const Stage& source(const Load& read) const {
    return program_.stages[flow_.positions.at(read.buffer)];
  }

  [[nodiscard]] int64_t decide_block(const Stage& stage, const Blocking& vector) const {
    const int64_t channels = estimate(stage.tensor.shape()[vector.axis]);
    const int64_t padded = round_up(channels, vector.block);
    std::vector<std::string> blocks = {std::to_string(vector.block)};
    if (padded % (2 * vector.block) == 0) blocks.push_back(std::to_string(2 * vector.block));
    if (4 * channels <= 3 * padded) blocks.emplace_back("1");
    return std::stoll(
        options_.choose({"block", blocks, blocks.front(), {&stage}, /*suits_all=*/true}));
  }

  /// Dot products run along the channels of narrow tensors, so those fill a cache line at a time.
  /// If they make no whole lines, they all lie together.
  [[nodiscard]] std::optional<Layout> narrow_layout(const Stage& stage, int axis) const {
    const DType type = stage.tensor.type();
    if (options_.target.dots.empty() || (!is_byte(type) && type != DType::BF16))
      return std::nullopt;
    if (options_.choose({"lines", {"lines"}, "vectors", {&stage}}) != "lines") return std::nullopt;
    const int64_t block = kLineBytes / byte_size(type);
    const Index& channels = stage.tensor.shape()[axis];
    const bool has_lines =
        !channels.is_constant() || (channels.value() > block && channels.value() % block == 0);
    const int rank = stage.tensor.rank();
    return has_lines ? Layout::blocked(rank, axis, block) : Layout::with_last(rank, axis);
  }

  /// With all of a pixel's channels together, a GPU reads whole sectors of memory at any stride of
  /// a window, and writes them from any tile.
  [[nodiscard]] std::optional<Layout> gpu_layout(const Stage& stage, int axis) const {
    if (options_.choose({"channels", {"last"}, "blocked", {&stage}}) != "last") return std::nullopt;
    return Layout::with_last(stage.tensor.rank(), axis);
  }

  /// The blocking of the largest operand whose blocked axis `stage` keeps.
  [[nodiscard]] std::optional<Blocking> inherited(const Stage& stage) const {
    std::optional<Blocking> best;
    double largest = -1;
    for (const Load& read : stage.reads()) {
      const auto found = blockings_.find(read.buffer);
      if (found == blockings_.end() || estimated_elements(read.buffer) <= largest) continue;
      if (const auto axis = followed_axis(read.indices[found->second.axis], stage.axes())) {
        best = Blocking{*axis, found->second.block};
        largest = estimated_elements(read.buffer);
      }
    }
    return best;
  }

  /// Whether one map interleaves `stage` with others, as for the gradient of a strided convolution.
  /// That copy is made anyway, so blocks pay even if the weights come at run time.
  [[nodiscard]] bool is_phase(const Stage& stage) const {
    const size_t position = flow_.positions.at(stage.tensor);
    if (flow_.is_output[position] || flow_.readers[position].size() != 1) return false;
    const Stage& reader = program_.stages[flow_.readers[position].front()];
    return is_contraction(stage) && only_moves_data(reader) &&
           reader.tensor.rank() == stage.tensor.rank() &&
           estimated_elements(reader.tensor) > estimated_elements(stage.tensor);
  }

  /// A convolution's channel is the axis that picks its weights. If several do, it is the one that
  /// the data does not depend on, and of those the last.
  [[nodiscard]] std::optional<Blocking> from_weights(const Stage& stage) const {
    if (stage.tensor.rank() < 3 || stage.as<Reduce>() == nullptr) return std::nullopt;
    // A convolution of one channel with one tap sums a single product, so it is no anchor.
    if (!is_anchor(stage) && reduction_length(stage) > 1) return std::nullopt;
    const std::vector<Load> reads = stage.reads();
    const std::vector<Var> axes = stage.axes();
    const bool is_interleaved = is_phase(stage);
    const auto axes_used = [&](const Load& read) {
      return std::ranges::count_if(axes, [&](const Var& axis) { return uses(read, axis); });
    };
    std::optional<Blocking> best;
    for (int axis = 0; axis < std::ssize(axes); ++axis) {
      bool picks_weights = false;
      bool picks_data = false;
      for (const Load& read : reads) {
        const bool is_weights =
            source(read).as<Constant>() != nullptr || (is_interleaved && axes_used(read) == 1);
        (is_weights ? picks_weights : picks_data) |= uses(read, axes[axis]);
      }
      if (!picks_weights) continue;
      const Blocking blocking{axis, options_.target.lanes(stage.tensor.type())};
      if (!picks_data || !best) best = blocking;
    }
    return best;
  }

  Program& program_;
  Dataflow flow_;
  const PassOptions& options_;
  /// For a narrow tensor, that of the wider ones around it.
  std::unordered_map<Buffer, Blocking> blockings_;
};

}  // namespace

void plan_layouts(Graph& graph, const PassOptions& options) {
  LayoutPlanner(graph.program, options).run();
}

}  // namespace tilewright
