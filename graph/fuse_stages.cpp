#include "graph/fuse_stages.h"

#include <algorithm>
#include <optional>
#include <set>

#include "graph/dataflow.h"
#include "graph/patterns.h"
#include "te/contraction.h"
#include "te/short_axes.h"
#include "te/tuples.h"

namespace tilewright {
namespace {

/// The arithmetic that a group may repeat, for each use of an element, to save storing a tensor.
constexpr int64_t kMaxRepeatedOperations = 4;
/// Each rearranging read between a stage and the result multiplies the size of inlined indices.
constexpr int kMaxRearrangements = 4;
/// What a math function counts for, in operations and in depth. None expands to twice this depth,
/// and a group may fill half of kMaxExprDepth.
constexpr int kMathFunctionSize = 96;
/// An operation on 16-bit floats expands to conversions on both sides.
constexpr int kHalfOperationDepth = 12;
/// An axis shorter than this makes too few tiles for the threads.
constexpr int64_t kLeastTiles = 8;

int expanded_depth(const Stage& stage) {
  const int per_operation = is_half(stage.tensor.type()) ? kHalfOperationDepth : 1;
  int depth = kMathFunctionSize * math_function_count(stage);
  for (const Expr& value : stage.values()) depth += per_operation * value.node()->depth;
  return depth;
}

/// Whether a read keeps axes whole, as a broadcast or a transposition does and a reshape does not.
bool keeps_axes(const Load& read) {
  return std::ranges::all_of(
      read.indices, [](const Index& index) { return index.is_constant() || index.as_var(); });
}

/// Whether each index of `read` follows the reader's own axis at that place, and no other.
bool stays_near(const Load& read, const Stage& reader) {
  const std::vector<Var> axes = reader.axes();
  if (read.indices.size() != axes.size()) return false;
  for (size_t i = 0; i < axes.size(); ++i) {
    if (read.indices[i].has_loads()) return false;
    for (size_t j = 0; j < axes.size(); ++j) {
      if (axes[j].extent() != 1 && uses(read.indices[i], axes[j]) != (i == j)) return false;
    }
  }
  return true;
}

/// The flow in which the first result of each tuple stands for all of them.
Dataflow by_first_results(Dataflow flow, const std::vector<size_t>& firsts) {
  for (auto& [tensor, position] : flow.positions) position = firsts[position];
  for (size_t i = firsts.size(); i-- > 0;) {
    std::erase_if(flow.readers[i], [&](size_t reader) { return firsts[reader] != reader; });
    if (firsts[i] == i) continue;
    for (const size_t reader : flow.readers[i]) add_once(flow.readers[firsts[i]], reader);
    if (flow.is_output[i]) flow.is_output[firsts[i]] = true;
  }
  return flow;
}

struct Group {
  StageGroup stages;
  bool has_anchor = false;
  bool is_closed = false;
  /// A bound on the depth of the expression that inlining every stage would give.
  int depth = 0;
  int64_t repeated_operations = 0;

  /// Returns false, and changes nothing, if the group is full.
  bool add(size_t position, const Stage& stage) {
    const int total = depth + expanded_depth(stage);
    const bool is_full = stages.size() == kMaxGroupStages || total > kMaxExprDepth / 2;
    if (is_closed || (is_full && !stages.empty())) return false;
    stages.push_back(position);
    depth = total;
    return true;
  }
};

/// Where a stage stands in its group.
struct Membership {
  size_t group = 0;
  /// How many of its elements the group would compute if it were inlined.
  double evaluations = 0;
  /// The most rearranging reads on a path from it to the group's result.
  int rearrangements = 0;
};

class Fuser {
 public:
  Fuser(const Program& program, const PassOptions& options)
      : stages_(program.stages),
        options_(options),
        firsts_(first_results(stages_)),
        flow_(by_first_results(Dataflow(program), firsts_)),
        members_(stages_.size()),
        follows_reduction_(stages_.size()) {}

  std::vector<StageGroup> run(const std::vector<StageGroup>& given) {
    for (const StageGroup& stages : given) start({.stages = stages, .is_closed = true});
    for (size_t i = 0; i < stages_.size(); ++i) {
      if (is_free(i) && stages_[i].role == Role::WordView)
        start({.stages = {i}, .is_closed = true});
    }
    // Latest first, so that each term of a running sum is added by the kernel that computes it.
    for (size_t i = stages_.size(); i-- > 0;) {
      if (is_free(i) && is_anchor(stages_[i])) start(with_epilogue(i));
    }
    for (size_t i = 0; i < stages_.size(); ++i) {
      if (is_free(i)) note_light_reduction(i);
    }
    for (size_t i = stages_.size(); i-- > 0;) {
      if (stages_[i].is_computed() && is_free(i) && !join_readers(i)) start(alone(i));
    }
    for (size_t i = stages_.size(); i-- > 0;) merge_into_readers(i);
    for (size_t i = 0; i < stages_.size(); ++i) {
      if (firsts_[i] != i) add_once(groups_[members_[firsts_[i]]->group].stages, i);
    }
    std::vector<StageGroup> result = map_each(groups_, [](const Group& g) { return g.stages; });
    std::erase(result, StageGroup{});
    for (StageGroup& group : result) std::ranges::sort(group);
    std::ranges::sort(result, {}, [](const StageGroup& group) { return group.back(); });
    return result;
  }

 private:
  [[nodiscard]] bool is_free(size_t position) const {
    return !members_[position] && firsts_[position] == position;
  }

  [[nodiscard]] Group alone(size_t position) const {
    Group group{.has_anchor = is_anchor(stages_[position])};
    group.add(position, stages_[position]);
    return group;
  }

  void start(Group group) {
    for (const size_t position : group.stages) {
      members_[position] = {groups_.size(), estimated_elements(stages_[position].tensor), 0};
    }
    groups_.push_back(std::move(group));
  }

  /// Grows a group through pointwise readers, and keeps the largest state that had one result. The
  /// states in between have several, as inside x * sigmoid(x).
  [[nodiscard]] Group with_epilogue(size_t reduction) const {
    Group grown = alone(reduction);
    Group closed = grown;
    std::set<size_t> waiting;
    for (size_t last = reduction; !flow_.is_output[last];) {
      waiting.insert(flow_.readers[last].begin(), flow_.readers[last].end());
      last = waiting.extract(waiting.begin()).value();
      if (!continues(grown, last) || !grown.add(last, stages_[last])) break;
      if (waiting.empty()) closed = grown;
    }
    return closed;
  }

  [[nodiscard]] bool continues(const Group& group, size_t position) const {
    const Stage& stage = stages_[position];
    if (members_[position] || stage.as<Map>() == nullptr || stage.role == Role::Operand)
      return false;
    return std::ranges::all_of(stage.reads(), [&](const Load& read) {
      const size_t source = flow_.positions.at(read.buffer);
      return !contains(group.stages, source) || is_pointwise(read, stage) ||
             stage.role == Role::OutputTransform || stages_[source].role == Role::OutputTransform;
    });
  }

  /// Marks a light reduction and the arithmetic after it, such as the division that ends a softmax.
  void note_light_reduction(size_t position) {
    const Stage& stage = stages_[position];
    const auto is_marked = [&](const Buffer& operand) -> bool {
      return follows_reduction_[flow_.positions.at(operand)];
    };
    follows_reduction_[position] =
        stage.as<Reduce>() != nullptr ||
        (!only_moves_data(stage) && std::ranges::any_of(stage.operands(), is_marked));
  }

  /// Nothing if the stage is needed outside any one group.
  [[nodiscard]] std::optional<Membership> place_among_readers(size_t position) const {
    if (flow_.is_output[position]) return std::nullopt;
    Membership place{members_[flow_.readers[position].front()]->group};
    for (const size_t reader : flow_.readers[position]) {
      const Membership& outer = *members_[reader];
      if (outer.group != place.group) return std::nullopt;
      std::vector<Load> reads = stages_[reader].reads();
      std::erase_if(reads,
                    [&](const Load& read) { return flow_.positions.at(read.buffer) != position; });
      const double uses = reduction_length(stages_[reader]) * static_cast<double>(reads.size());
      const int rearranges = std::ranges::all_of(reads, keeps_axes) ? 0 : 1;
      place.evaluations = std::max(place.evaluations, outer.evaluations * uses);
      place.rearrangements = std::max(place.rearrangements, outer.rearrangements + rearranges);
    }
    return place;
  }

  [[nodiscard]] bool uses_winograd(const Group& group) const {
    return std::ranges::any_of(
        group.stages, [&](size_t i) { return stages_[i].role == Role::TransformedProduct; });
  }

  bool join_readers(size_t position) {
    std::optional<Membership> place = place_among_readers(position);
    if (!place || place->rearrangements > kMaxRearrangements) return false;
    const Stage& stage = stages_[position];
    if (!stage.is_piecewise() || (place->rearrangements > 0 && has_costly_cases(stage)))
      return false;
    Group& group = groups_[place->group];
    int64_t repeated = group.repeated_operations;
    if (stage.role == Role::Operand ||
        (stage.role == Role::InputTransform && uses_winograd(group))) {
      place = {place->group, estimated_elements(stage.tensor), 0};  // It is stored, not repeated.
    } else if (follows_reduction_[position]) {
      // The result's loops must also suit the reduction, which is then computed once.
      if (group.has_anchor || place->rearrangements > 0) return false;
      place->evaluations = estimated_elements(stage.tensor);
    } else if (place->evaluations >= 2 * estimated_elements(stage.tensor)) {
      repeated += operation_count(stage) + (kMathFunctionSize * math_function_count(stage));
    }
    if (repeated > kMaxRepeatedOperations || !group.add(position, stage)) return false;
    group.repeated_operations = repeated;
    members_[position] = place;
    return true;
  }

  [[nodiscard]] bool has_only_stencils(const Group& group) const {
    return std::ranges::all_of(group.stages, [&](size_t position) {
      const Stage& stage = stages_[position];
      if (is_contraction(stage) || (stage.as<Map>() == nullptr && !is_anchor(stage))) return false;
      return std::ranges::all_of(stage.reads(), [&](const Load& read) {
        return !stages_[flow_.positions.at(read.buffer)].is_computed() || stays_near(read, stage);
      });
    });
  }

  /// Its last anchor, or else its result.
  [[nodiscard]] const Stage& main_stage(const Group& group) const {
    return stages_[std::ranges::max(group.stages, {}, [&](size_t position) {
      return std::pair(is_anchor(stages_[position]), position);
    })];
  }

  /// Whether an anchor is a pooling or a depthwise convolution, which spends its time on moving
  /// data.
  [[nodiscard]] bool has_window(const Group& group) const {
    return std::ranges::any_of(group.stages, [&](size_t i) {
      return is_anchor(stages_[i]) && !is_contraction(stages_[i]);
    });
  }

  /// Whether the group is a contraction whose result is larger than the data that it reads. The
  /// threads can each read all of that, and keep their own channels for a window to follow.
  [[nodiscard]] bool widens(const Group& group) const {
    const Stage& main = main_stage(group);
    return is_contraction(main) && !has_window(group) &&
           std::ranges::all_of(main.operands(), [&](const Buffer& operand) {
             return stages_[flow_.positions.at(operand)].as<Constant>() != nullptr ||
                    2 * estimated_elements(operand) <= estimated_elements(main.tensor);
           });
  }

  /// Whether an anchor has weights, which each tile would fetch again.
  [[nodiscard]] bool has_weights(const Group& group) const {
    return std::ranges::any_of(group.stages, [&](size_t i) {
      return (is_anchor(stages_[i]) || stages_[i].role == Role::Operand) &&
             std::ranges::any_of(stages_[i].operands(), [&](const Buffer& operand) {
               return stages_[flow_.positions.at(operand)].as<Constant>() != nullptr;
             });
    });
  }

  /// Whether `group` can take the tensor at `position` in tiles along `axis`: no reduction runs
  /// along it, and no data decides where it is read.
  [[nodiscard]] bool shares_axis(const Group& group, size_t position, size_t axis) const {
    std::set<std::pair<size_t, size_t>> tiled{{position, axis}};  // A stage, and one of its axes.
    for (const size_t i : std::set(group.stages.begin(), group.stages.end())) {
      const std::vector<Var> axes = stages_[i].axes();
      for (const Load& read : stages_[i].reads()) {
        for (size_t j = 0; j < read.indices.size(); ++j) {
          if (!tiled.contains({flow_.positions.at(read.buffer), j})) continue;
          for (const Var& var : vars_in(read.indices[j])) {
            if (!var.is_size() && (!contains(axes, var) || read.indices[j].has_loads()))
              return false;
            if (!var.is_size()) tiled.emplace(i, std::ranges::find(axes, var) - axes.begin());
          }
        }
      }
    }
    return true;
  }

  /// Whether to merge the groups, or nothing if they cannot be. `place` is that of the result of
  /// `from`, at `position`, among its readers.
  [[nodiscard]] std::optional<bool> should_merge(size_t position, const Membership& place,
                                                 const Group& from, const Group& into) const {
    const std::vector<size_t>& readers = flow_.readers[position];
    const Buffer& between = stages_[position].tensor;
    const bool is_only_reduced = from.has_anchor && !into.has_anchor && readers.size() == 1 &&
                                 stages_[readers.front()].as<Reduce>() != nullptr &&
                                 place.rearrangements == 0 &&
                                 place.evaluations <= estimated_elements(between);
    if (main_stage(from).role == Role::BlockSums) return true;
    if (is_only_reduced || (has_only_stencils(from) && has_only_stencils(into))) return true;
    // Two anchors in one kernel are tiled for the caches of a CPU.
    const Target& target = options_.target;
    if (target.is_gpu() || !into.has_anchor) return std::nullopt;
    if (has_window(from) || has_window(into)) {
      if (!from.has_anchor) return std::nullopt;
      return estimate(between.bytes()) > target.core.l2_bytes * target.threads;
    }
    int whole_axes = 0;
    for (int axis = 0; axis < between.rank(); ++axis)
      whole_axes += shares_axis(into, position, axis) ? 0 : 1;
    if (whole_axes > 1 || has_weights(from) || has_weights(into)) return std::nullopt;
    // The tensor goes row by row. That pays if a light reduction would sweep it several times.
    const auto sweeps = [&](size_t i) -> bool { return follows_reduction_[i]; };
    return (!from.has_anchor && sweeps(position)) || std::ranges::any_of(into.stages, sweeps);
  }

  /// Whether the tensor at `position` is best made and used piece by piece, though neither group
  /// is a layer of a network: it is part of a pipeline of maps, or far larger than its operands.
  [[nodiscard]] bool can_tile(size_t position, const Group& from, const Group& into) const {
    const Stage& between = stages_[position];
    const auto is_map = [&](size_t i) {
      return stages_[i].as<Map>() != nullptr && stages_[i].layout.is_plain();
    };
    const auto is_piecewise = [&](size_t i) { return stages_[i].is_piecewise(); };
    if (options_.target.is_gpu() || !between.is_piecewise() ||
        !std::ranges::all_of(into.stages, is_piecewise) ||
        std::ranges::all_of(into.stages, [&](size_t i) { return is_reshape(stages_[i]); }))
      return false;
    const bool is_pipeline =
        std::ranges::all_of(from.stages, is_map) && std::ranges::all_of(into.stages, is_map);
    const bool is_large =
        std::ranges::any_of(from.stages,
                            [&](size_t i) { return is_expansion(stages_[i], options_.target); }) &&
        !has_weights(from) && !has_weights(into);
    for (int axis = 0; axis < between.tensor.rank() && (is_pipeline || is_large); ++axis) {
      if (estimate(between.tensor.shape()[axis]) >= kLeastTiles &&
          shares_axis(into, position, axis))
        return true;
    }
    return false;
  }

  /// Whether `into` boils the states of a scan down step by step, so that they need not be kept.
  [[nodiscard]] bool can_follow_steps(size_t position, const Group& from, const Group& into) const {
    const auto* scan = stages_[position].as<Scan>();
    if (scan == nullptr || scan->sense != Order::Ascending || into.is_closed ||
        options_.target.is_gpu())
      return false;
    const auto is_plain_step = [&](size_t i) {
      const Stage& stage = stages_[i];
      return stage.as<Reduce>() == nullptr && stage.role == Role::None &&
             !options_.constraints.stages.contains(stage.name());
    };
    const auto keeps_steps = [&](size_t i) {
      const std::vector<Var> axes = stages_[i].axes();
      return stages_[i].is_piecewise() && scan->step < axes.size() &&
             axes[scan->step].extent() == scan->axes[scan->step].extent() &&
             std::ranges::all_of(
                 stages_[i].reads(),
                 [&](const Load& read) {
                   const size_t source = flow_.positions.at(read.buffer);
                   return (source != position && !contains(into.stages, source)) ||
                          (scan->step < read.indices.size() &&
                           read.indices[scan->step] == axes[scan->step]);
                 });
    };
    const Buffer& result = stages_[std::ranges::max(into.stages)].tensor;
    return std::ranges::all_of(from.stages, is_plain_step) &&
           std::ranges::all_of(into.stages, keeps_steps) &&
           estimated_elements(stages_[position].tensor) >= 2 * estimated_elements(result) &&
           std::cmp_less(scan->step + 1, result.rank());
  }

  /// Makes one kernel of two, if the tensor between them can be made and used tile by tile.
  void merge_into_readers(size_t position) {
    const std::optional<Membership> place =
        members_[position] ? place_among_readers(position) : std::nullopt;
    if (!place || place->group == members_[position]->group) return;
    Group& from = groups_[members_[position]->group];
    Group& into = groups_[place->group];
    if (can_follow_steps(position, from, into) &&
        options_.choose({"scan_readers", {"fused", "apart"}, "apart", {&stages_[position]}}) ==
            "fused") {
      merge(from, place->group);
      into.is_closed = true;
      return;
    }
    // Winograd's transforms need the loops of their kernel to follow their tiles.
    if (from.is_closed || into.is_closed || uses_winograd(from)) return;
    if (from.stages.size() + into.stages.size() > kMaxGroupStages) return;
    if (from.depth + into.depth > kMaxExprDepth / 2) return;

    std::optional<bool> guess = should_merge(position, *place, from, into);
    const bool is_tiling = !guess && can_tile(position, from, into);
    if (is_tiling) guess = true;
    if (!guess) return;
    const auto fuses = [&](const char* topic, bool by_default) {
      std::vector<std::string> options = {"fused", "apart"};
      if (!by_default) std::swap(options[0], options[1]);
      return options_.choose({topic, options, "apart", {&main_stage(from), &main_stage(into)}}) ==
             "fused";
    };
    const bool keeps_channels = !*guess && widens(from) && has_only_stencils(into);
    if ((keeps_channels && fuses("channels", true)) ||
        fuses(is_tiling ? "tiling" : "fusion", *guess))
      merge(from, place->group);
  }

  void merge(Group& from, size_t group) {
    Group& into = groups_[group];
    for (const size_t member : from.stages) members_[member]->group = group;
    append(into.stages, std::exchange(from.stages, {}));
    into.depth += from.depth;
    into.has_anchor |= from.has_anchor;
  }

  const std::vector<Stage>& stages_;
  const PassOptions& options_;
  std::vector<size_t> firsts_;
  Dataflow flow_;
  std::vector<Group> groups_;
  std::vector<std::optional<Membership>> members_;
  std::vector<bool> follows_reduction_;
};

}  // namespace

std::vector<StageGroup> fuse_stages(const Program& program, const std::vector<StageGroup>& given,
                                    const PassOptions& options) {
  return Fuser(program, options).run(given);
}

}  // namespace tilewright
