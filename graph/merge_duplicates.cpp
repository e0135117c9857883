#include "graph/merge_duplicates.h"

#include <algorithm>

#include "graph/dataflow.h"

namespace tilewright {
namespace {

bool is_dear(const Stage& stage) {
  bool found = stage.as<Reduce>() != nullptr;
  for_each_expr(stage.values().front(), [&](const Expr& part) {
    const auto* operation = part.as<Operation>();
    const auto* read = part.as<Load>();
    found |= operation != nullptr && is_math_function(operation->op);
    found |= read != nullptr && std::ranges::any_of(read->indices, &Index::has_loads);
  });
  return found;
}

/// Finds the first stage that has the same elements as a given one.
class ValueNumbering {
 public:
  Buffer first_like(const Stage& stage) {
    std::vector<Var> axes = stage.axes();
    append(axes, stage.reduced_axes());
    std::vector<Index> common;
    common.reserve(axes.size());
    for (const Var& axis : axes) common.emplace_back(stand_in(common.size(), axis.extent()));
    const Substitution renaming = bind_vars(axes, common);
    Rewriter rewriter([&](const Expr& part) { return anonymous(part); },
                      [&](const Var& var) -> std::optional<Index> {
                        const auto found = renaming.find(var);
                        return found != renaming.end() ? std::optional(found->second)
                                                       : std::nullopt;
                      });
    std::vector<Entry>& entries = entries_[rewriter(stage.values().front())];
    const auto* reduce = stage.as<Reduce>();
    const Shape extents = map_each(axes, [](const Var& axis) { return axis.extent(); });
    for (const Entry& entry : entries) {
      const auto* other = entry.stage->as<Reduce>();
      if (entry.extents != extents || entry.stage->tensor.rank() != stage.tensor.rank() ||
          entry.stage->role != stage.role || (reduce == nullptr) != (other == nullptr) ||
          (reduce != nullptr && !fold_alike(reduce->reducer, other->reducer)))
        continue;
      firsts_.emplace(stage.tensor, entry.stage->tensor);
      return entry.stage->tensor;
    }
    entries.push_back({&stage, extents});
    return stage.tensor;
  }

 private:
  struct Entry {
    const Stage* stage;
    Shape extents;
  };

  const Var& stand_in(size_t position, const Index& extent) {
    stand_ins_.resize(std::max(stand_ins_.size(), position + 1));
    return stand_ins_[position].try_emplace(extent, "i", extent).first->second;
  }

  /// A check that would fail twice fails first under its first message.
  [[nodiscard]] Expr anonymous(const Expr& part) const {
    if (const auto* check = part.as<Require>()) return require(check->condition, check->value, "");
    const auto* read = part.as<Load>();
    const auto first = read != nullptr ? firsts_.find(read->buffer) : firsts_.end();
    return first != firsts_.end() ? load(first->second, read->indices) : part;
  }

  std::vector<std::unordered_map<Index, Var>> stand_ins_;
  std::unordered_map<Expr, std::vector<Entry>> entries_;
  std::unordered_map<Buffer, Buffer> firsts_;
};

/// Whether a stage would come to read the inside of a kernel that has a user schedule.
bool disturbs_schedule(const Program& program, const std::unordered_map<Buffer, Buffer>& merged,
                       const ScheduleConstraints& constraints) {
  const auto becomes_inner = [&](const Buffer& operand) {
    const auto first = merged.find(operand);
    return first != merged.end() && constraints.stages.contains(first->second.name()) &&
           !constraints.layouts.contains(first->second.name());
  };
  return std::ranges::any_of(program.stages, [&](const Stage& stage) {
    return !merged.contains(stage.tensor) && std::ranges::any_of(stage.operands(), becomes_inner);
  });
}

}  // namespace

void merge_duplicates(Graph& graph, const PassOptions& options) {
  const Dataflow flow(graph.program);
  ValueNumbering numbering;
  std::unordered_map<Buffer, Buffer> merged;
  const auto is_merged = [&](const Buffer& tensor) { return merged.contains(tensor); };
  for (size_t i = 0; i < graph.program.stages.size(); ++i) {
    const Stage& stage = graph.program.stages[i];
    if (!stage.is_piecewise() || stage.values().size() != 1 || stage.defines_size) continue;
    const Buffer first = numbering.first_like(stage);
    if (first == stage.tensor || flow.is_output[i] ||
        options.constraints.stages.contains(stage.name()) ||
        !(is_dear(stage) || std::ranges::any_of(stage.operands(), is_merged)) ||
        options.choose({"duplicates", {"merged"}, "apart", {&stage}}) != "merged")
      continue;
    merged.emplace(stage.tensor, first);
  }
  if (merged.empty() || disturbs_schedule(graph.program, merged, options.constraints)) return;
  std::erase_if(graph.program.stages, [&](const Stage& stage) { return is_merged(stage.tensor); });
  replace_tensors(graph, merged);
  graph.program = without_dead_stages(std::move(graph.program));
}

}  // namespace tilewright
