#include "schedules/cpu/workload.h"

#include <algorithm>
#include <cmath>
#include <unordered_map>
#include <unordered_set>

#include "ir/borders.h"
#include "ir/checked_index.h"
#include "ir/extents.h"
#include "ir/growth.h"
#include "schedules/cpu/instruction_counts.h"
#include "te/contraction.h"
#include "te/quantization.h"
#include "te/ranges.h"
#include "te/short_axes.h"

namespace tilewright {
namespace {

using Source = Workload::Source;

constexpr double kLookupInstructions = 6;
/// Beyond this, a map has no registers for several vectors of each value.
constexpr double kMostLightInstructions = 96;
constexpr int kMostRegistersForValue = 4;

/// The stages that compute `tensor` from the kernel's inputs.
std::vector<const Stage*> stages_up_to(const Schedule& schedule, const Buffer& tensor) {
  std::unordered_set<Buffer> needed{schedule.stage(tensor).stage.tensor};
  std::vector<const Stage*> stages;
  for (size_t i = schedule.stages().size(); i-- > 0;) {
    const Stage& stage = schedule.stages()[i].stage;
    if (!stage.is_computed() || !needed.contains(stage.tensor)) continue;
    for (const Buffer& operand : stage.operands())
      needed.insert(schedule.stage(operand).stage.tensor);
    stages.push_back(&stage);
  }
  return stages;
}

/// Whether data decides an outer index, and an axis walks along the row that it picks.
bool looks_up_rows(const Workload::Access& access) {
  return std::ranges::any_of(access.indices, &Index::has_loads) && access.layout.is_plain() &&
         !access.indices.back().has_loads() && access.indices.back().has_axes();
}

class Describer {
 public:
  Describer(const Schedule& schedule, const ScheduledStage& root, const Target& target)
      : schedule_(schedule), root_(root), target_(target), anchor_(find_anchor(schedule, root)) {
    for (const Var& size : schedule.sizes()) bindings_.emplace(size, estimate(size));
    for (const ScheduledStage& reader : schedule.stages()) {
      for (const Buffer& operand : reader.stage.operands()) ++reader_counts_[operand];
    }
  }

  Workload run(const std::vector<AxisGroup>& groups, const Shape& region) && {
    const Stage& root = root_.stage;
    const Stage& main = anchor_ != nullptr ? anchor_->stage : root;
    const int element_bytes = std::max(byte_size(main.values().front().type()), 4);
    work_.lanes = target_.core.vector_bytes / element_bytes;
    const bool computes_in_f32 = is_half(main.tensor.type()) && operation_count(main) > 0;
    const int widest = std::max({widest_bytes(root), widest_bytes(main), computes_in_f32 ? 4 : 1});
    work_.narrow_lanes = std::max(work_.lanes, target_.core.vector_bytes / widest);
    if (anchor_ == nullptr) work_.unrolled_axes = short_axes(root);
    std::erase_if(work_.unrolled_axes, [&](size_t axis) {
      return !contains(groups, AxisGroup{axis, axis}) || region[axis] != root.tensor.shape()[axis];
    });
    for (const AxisGroup& group : groups) {
      if (!contains(work_.unrolled_axes, group.last)) add_axis(group, region[group.last], main);
    }
    add_elements();
    if (anchor_ != nullptr) block_sums_ = find_block_sums(schedule_, *anchor_);
    if (anchor_ != nullptr) add_reduction(main, element_bytes);
    if (block_sums_ != nullptr) add_block_sums(main, block_sums_->stage);
    if (anchor_ == nullptr) widen_lanes(widest);
    mark_irregular_axes(main);
    order_axes();
    return std::move(work_);
  }

 private:
  /// What the root does for each element, apart from a reduction.
  void add_elements() {
    const Stage& root = root_.stage;
    std::vector<Load> reads;
    std::unordered_set<Expr> counted;
    for (const Substitution& point : cases_along(root, work_.unrolled_axes)) {
      Rewriter at_point = substituter(point);
      add_access(root_, Source::Result, at_point(as_indices(root.axes())), false);
      if (anchor_ == &root_) return;
      for_each_expr(at_point(root.values().front()), [&](const Expr& part) {
        if (!counted.insert(part).second) return;
        work_.element_instructions += instructions_for(part, target_);
        if (const auto* read = part.as<Load>()) reads.push_back(*read);
      });
    }
    add_reads(reads, false);
    if (anchor_ == nullptr) count_shared_instructions();
  }

  void count_shared_instructions() {
    const Stage& root = root_.stage;
    for (Workload::Axis& axis : work_.axes) {
      if (axis.group.first != axis.group.last || axis.extent == 1 ||
          axis.group.last == work_.axes.back().group.last)
        continue;
      const Var var = root.axes()[axis.group.last];
      const Var pair("pair", ceil_div(var.extent(), 2));
      std::unordered_set<Expr> parts;
      double both = 0;
      for (Substitution point : cases_along(root, work_.unrolled_axes)) {
        for (const int row : {0, 1}) {
          point.insert_or_assign(var, Index(pair) * 2 + row);
          for_each_expr(substitute(root.values().front(), point), [&](const Expr& part) {
            if (parts.insert(part).second) both += instructions_for(part, target_);
          });
        }
      }
      axis.shared_instructions =
          std::clamp((2 * work_.element_instructions) - both, 0.0, work_.element_instructions);
    }
  }

  void widen_lanes(int widest) {
    int narrowest = widest;
    for (const Workload::Access& access : work_.accesses) {
      if (std::ranges::any_of(access.indices, &Index::has_axes))
        narrowest = std::min(narrowest, byte_size(access.tensor.type()));
    }
    if (work_.element_instructions <= kMostLightInstructions && widest <= kMostRegistersForValue)
      work_.widest_lanes = target_.core.vector_bytes / narrowest;
  }

  void mark_irregular_axes(const Stage& main) {
    std::vector<Index> loaded;
    if (const auto* reduce = main.as<Reduce>()) {
      for (const Index& guard : range_of(*reduce).guards) {
        if (guard.has_loads()) loaded.push_back(substitute(guard, bindings_));
      }
    }
    work_.has_ragged_range = !loaded.empty();
    for (const Workload::Access& access : work_.accesses) {
      if (access.is_far_lookup)
        std::ranges::copy_if(access.indices, std::back_inserter(loaded), &Index::has_loads);
    }
    const std::optional<size_t> step = axis_of_inner_scan(schedule_, root_);
    for (Workload::Axis& axis : work_.axes) {
      axis.is_sequential = !axis.is_reduced && axis.group.last == step;
      axis.is_irregular = !axis.is_reduced && std::ranges::any_of(loaded, [&](const Index& index) {
        return uses(index, axis.var);
      });
    }
  }

  void add_axis(AxisGroup group, const Index& extent, const Stage& main) {
    const int64_t count = std::max<int64_t>(estimate(extent), 1);
    const Var var(root_.axis_names[group.last], count);
    work_.axes.push_back({group, var, count, false, !extent.is_constant()});
    work_.axes.back().has_three_channels = group.first < group.last &&
                                           root_.stage.tensor.shape()[group.last] == 3 &&
                                           has_interleaved_axis(root_.stage);
    for (const Stage* stage : {&root_.stage, &main}) {
      const std::vector<Var> axes = members(stage->axes(), group);
      const Shape shape = map_each(axes, [](const Var& a) { return Index(estimate(a.extent())); });
      bindings_.merge(bind_vars(axes, unravel(var, shape)));
    }
  }

  void add_reduction(const Stage& stage, int element_bytes) {
    size_t position = stage.tensor.rank();
    const std::vector<Var> reduced = stage.reduced_axes();
    const double length = std::max(estimated_length(*stage.as<Reduce>()), 1.0);
    for (const Var& axis : reduced) {
      // A range that data decides is shorter than its axis.
      const double share =
          axis == reduced.back() ? std::min(length / count_at(extents_of(reduced)), 1.0) : 1;
      const int64_t count = std::max<int64_t>(std::llround(share * count_at({axis.extent()})), 1);
      const Var var(axis.name(), count);
      work_.axes.push_back({{position, position}, var, count, true, !axis.extent().is_constant()});
      bindings_.emplace(axis, var);
      ++position;
    }
    work_.has_reduction = true;
    const Contraction contraction = analyze_contraction(stage);
    work_.is_contraction = contraction.has_reuse;
    if (contraction.dot && stage.values().front().as<Operation>()->operands == contraction.operands)
      work_.stored_dot = contraction.dot;
    add_step(stage, contraction.dot.has_value());
    work_.registers_per_accumulator = 0;
    for (const Scalar& identity : stage.as<Reduce>()->reducer.identities) {
      work_.registers_per_accumulator +=
          static_cast<int>(ceil_div(byte_size(identity.type()), element_bytes));
    }
    add_reads(stage.reads(), true);
  }

  /// A step is now one of the inner sum, and what the outer one does is spread over those.
  void add_block_sums(const Stage& outer, const Stage& inner) {
    const auto length = static_cast<double>(estimate(inner.reduced_axes().front().extent()));
    work_.step_instructions /= length;
    for (Workload::Preparation& each : work_.preparations) each.instructions /= length;
    for (Workload::Access& access : work_.accesses)
      access.frequency = access.is_hot ? 1 / length : 1;

    std::vector<Var> outer_axes = outer.axes();
    append(outer_axes, outer.reduced_axes());
    Substitution same_axes =
        bind_vars(inner.axes(), substituter(bindings_)(as_indices(outer_axes)));
    bindings_.merge(same_axes);
    const int outer_registers = work_.registers_per_accumulator;
    add_reduction(inner, byte_size(inner.tensor.type()));
    work_.registers_per_accumulator += outer_registers;
    work_.has_block_sums = true;
    work_.stored_dot.reset();  // A tile instruction would store and load its sums for each block.
  }

  void add_step(const Stage& stage, bool sums_dots) {
    double needing_registers = 0;
    const auto add = [&](const Expr& part) {
      const double instructions = instructions_for(part, target_);
      if (instructions == 0) return;
      const Op op = part.as<Operation>()->op;
      if (op != Op::Cast && op != Op::WidenBytes && op != Op::DotBf16)
        needing_registers += instructions;
      std::vector<Var> axes = vars_in(substitute(part, bindings_));
      const auto is_shared = [&](const Workload::Axis& axis) {
        return !axis.is_reduced && axis.extent > 1 && !contains(axes, axis.var);
      };
      if (std::ranges::none_of(work_.axes, is_shared)) {
        work_.step_instructions += instructions;
      } else {
        work_.preparations.push_back({instructions, std::move(axes)});
      }
    };
    for (const Expr& value : step_of(stage)) for_each_expr(value, add);
    const int most = needing_registers > 1 ? target_.core.vector_registers / 8 : 0;
    work_.temporaries = sums_dots ? std::min(most, static_cast<int>(needing_registers) - 1) : most;
  }

  void add_reads(const std::vector<Load>& reads, bool is_hot) {
    for (const Load& read : reads) {
      const ScheduledStage& source = schedule_.stage(read.buffer);
      if (&source == anchor_ || &source == block_sums_) continue;
      if (is_byte_table(read.buffer) && read.indices[0].has_loads()) {
        (is_hot ? work_.step_instructions : work_.element_instructions) += kLookupInstructions;
        continue;
      }
      Source kind = source.stage.as<Constant>() != nullptr ? Source::Constant : Source::Input;
      if (source.stage.is_computed()) kind = Source::Computed;
      Workload::Access& access = add_access(source, kind, read.indices, is_hot);
      // What no step of the reduction moves is read once, before them.
      access.is_hot &= std::ranges::any_of(work_.axes, [&](const Workload::Axis& axis) {
        return axis.is_reduced && (axis.extent == 1 || access.uses(axis));
      });
      access.is_far_lookup = kind != Source::Computed && looks_up_rows(access) &&
                             estimate(read.buffer.bytes()) > target_.core.l2_bytes;
      const auto* constant = source.stage.as<Constant>();
      access.is_packed = constant != nullptr && constant->packing;
      access.is_only_read = reader_counts_.at(read.buffer) == 1 &&
                            std::ranges::count(reads, read.buffer, &Load::buffer) == 1 &&
                            !schedule_.is_output(source);
      const double elements = count_at(read.buffer.shape());
      if (widens_constants(schedule_, source)) {
        for (const Buffer& narrow : source.stage.operands())
          access.constant_share += static_cast<double>(estimate(narrow.bytes())) /
                                   (elements * byte_size(read.buffer.type()));
      }
      for (const Stage* earlier : stages_up_to(schedule_, read.buffer)) {
        const double instructions =
            instructions_in(*earlier, target_) + (earlier->as<Map>() != nullptr ? 3 : 0);
        access.cycles_per_element +=
            iteration_count(*earlier) / elements * instructions / (2.0 * work_.lanes);
        access.follows_contraction |= is_contraction(*earlier);
      }
    }
  }

  Workload::Access& add_access(const ScheduledStage& source, Source kind,
                               const std::vector<Index>& indices, bool is_hot) {
    Rewriter to_numbers = substituter(bindings_);
    const Buffer& tensor = source.stage.tensor;
    const Buffer sized(tensor.name(), tensor.type(), to_numbers(tensor.shape()));
    const auto plain = [&](const Index& index) { return to_numbers(plain_form(index)); };
    work_.accesses.push_back(
        {source.name, kind, sized, source.stage.layout, map_each(indices, plain), is_hot});
    return work_.accesses.back();
  }

  /// The order of the result in memory. But an axis along which a computed value is shared, like
  /// the row of a softmax, goes inside, so that the value can be computed just ahead of its use.
  /// And one along which a contraction shares nothing, like a batch of products, goes outside.
  void order_axes() {
    const std::vector<Layout::Part> parts = root_.stage.layout.parts(root_.stage.tensor.rank());
    const auto place = [&](const Workload::Axis& axis) {
      const bool is_shared = std::ranges::any_of(work_.accesses, [&](const auto& access) {
        return access.source == Source::Computed && !access.is_hot && !access.uses(axis);
      });
      const auto part =
          std::ranges::find(parts, static_cast<int>(axis.group.last), &Layout::Part::axis);
      const bool is_batch =
          work_.is_contraction && std::ranges::all_of(work_.accesses, [&](const auto& access) {
            return !access.is_hot || access.uses(axis) || axis.extent == 1;
          });
      return std::tuple(!axis.is_sequential, is_shared && axis.extent > 1, !is_batch,
                        part - parts.begin());
    };
    std::ranges::sort(std::span(work_.axes).first(work_.spatial_axes()), {}, place);
  }

  const Schedule& schedule_;
  const ScheduledStage& root_;
  const Target& target_;
  const ScheduledStage* anchor_;
  const ScheduledStage* block_sums_ = nullptr;
  std::unordered_map<Buffer, int> reader_counts_;
  Substitution bindings_;
  Workload work_;
};

}  // namespace

std::vector<Var> members(const std::vector<Var>& axes, AxisGroup group) {
  return {axes.begin() + static_cast<ptrdiff_t>(group.first),
          axes.begin() + static_cast<ptrdiff_t>(group.last) + 1};
}

bool Workload::Access::uses(const Axis& axis) const {
  return std::ranges::any_of(indices,
                             [&](const Index& index) { return tilewright::uses(index, axis.var); });
}

std::optional<int> Workload::Access::axis_walked_by(const Axis& axis) const {
  std::optional<int> walked;
  for (int i = 0; i < std::ssize(indices); ++i) {
    if (!tilewright::uses(indices[i], axis.var)) continue;
    if (walked || tilewright::uses(indices[i] - axis.var, axis.var)) return std::nullopt;
    walked = i;
  }
  return walked;
}

size_t Workload::spatial_axes() const { return std::ranges::count(axes, false, &Axis::is_reduced); }

double Workload::reduction_length() const {
  double count = 1;
  for (const Axis& axis : axes) count *= axis.is_reduced ? static_cast<double>(axis.extent) : 1;
  return count;
}

bool widens_constants(const Schedule& schedule, const ScheduledStage& stage) {
  const auto is_constant = [&](const Buffer& operand) {
    return schedule.stage(operand).stage.as<Constant>() != nullptr;
  };
  return stage.stage.role == Role::Operand &&
         std::ranges::all_of(stage.stage.operands(), is_constant);
}

const ScheduledStage* find_anchor(const Schedule& schedule, const ScheduledStage& root) {
  if (root.stage.as<Reduce>() != nullptr) return &root;
  const std::vector<Load> reads = root.stage.reads();
  const ScheduledStage* best = nullptr;
  for (const Load& read : reads) {
    const ScheduledStage& source = schedule.stage(read.buffer);
    const auto is_fit = [&](const Load& each) {
      return !source.computes(each.buffer) || is_pointwise(each, root.stage);
    };
    const bool fits = source.stage.as<Reduce>() != nullptr && std::ranges::all_of(reads, is_fit) &&
                      schedule.readers_of(read.buffer).size() == 1 && !schedule.is_output(source);
    if (fits && (best == nullptr || iteration_count(source.stage) > iteration_count(best->stage))) {
      best = &source;
    }
  }
  return best;
}

std::optional<size_t> axis_of_inner_scan(const Schedule& schedule, const ScheduledStage& root) {
  if (!schedule.is_output(root) || root.stage.role == Role::LastStep) return std::nullopt;
  for (const ScheduledStage& stage : schedule.stages()) {
    const auto* scan = stage.stage.as<Scan>();
    if (scan != nullptr && !schedule.is_output(stage) &&
        std::cmp_less(scan->step, root.stage.tensor.rank()))
      return scan->step;
  }
  return std::nullopt;
}

const ScheduledStage* find_block_sums(const Schedule& schedule, const ScheduledStage& anchor) {
  for (const Buffer& operand : anchor.stage.operands()) {
    const ScheduledStage& source = schedule.stage(operand);
    if (source.stage.role == Role::BlockSums && source.stage.as<Reduce>() != nullptr)
      return &source;
  }
  return nullptr;
}

Workload describe_workload(const Schedule& schedule, const ScheduledStage& root,
                           const std::vector<AxisGroup>& groups, const Shape& region,
                           const Target& target) {
  return Describer(schedule, root, target).run(groups, region);
}

}  // namespace tilewright
