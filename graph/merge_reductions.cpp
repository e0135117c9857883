#include "graph/merge_reductions.h"

#include <algorithm>
#include <unordered_set>

#include "graph/dataflow.h"
#include "graph/patterns.h"
#include "ir/extents.h"
#include "te/contraction.h"
#include "te/ranges.h"
#include "te/recurrence.h"
#include "te/tuples.h"

namespace tilewright {
namespace {

/// More accumulators than this find no registers.
constexpr size_t kMostMembers = 6;
/// An operation this deep is worth sharing.
constexpr int kLeastSharedDepth = 3;

Reducer side_by_side(const Reducer& first, const Reducer& second) {
  Reducer both{first.name + "_" + second.name, first.identities};
  append(both.identities, second.identities);
  both.combine = [first, second](const Reducer::Tuple& total, const Reducer::Tuple& next) {
    const auto cut = std::ssize(first.identities);
    Reducer::Tuple result =
        first.combine({total.begin(), total.begin() + cut}, {next.begin(), next.begin() + cut});
    append(result,
           second.combine({total.begin() + cut, total.end()}, {next.begin() + cut, next.end()}));
    return result;
  };
  return both;
}

/// The reductions that run as one so far.
struct Merged {
  Reduce joint;
  size_t first_position;
  /// For each, its position in the program and its member of the tuple.
  std::vector<std::pair<size_t, size_t>> results;
};

class Merger {
 public:
  Merger(const Program& program, const PassOptions& options)
      : stages_(program.stages), flow_(program), options_(options) {}

  void add(size_t position) {
    const Stage& stage = stages_[position];
    const Reduce& reduce = *stage.as<Reduce>();
    for (Merged& group : groups_) {
      if (!can_join(group, stage)) continue;
      Substitution same = bind_vars(reduce.axes, as_indices(group.joint.axes));
      same.merge(bind_vars(reduce.reduced, as_indices(group.joint.reduced)));
      Reduce own = group.joint;
      own.reducer = reduce.reducer;
      own.values =
          map_each(reduce.values, [&](const Expr& value) { return substitute(value, same); });
      if (range_of(own).guards != range_of(group.joint).guards || !share_work(group.joint, own))
        continue;
      if (options_.choose({"reductions",
                           {"joint", "apart"},
                           "apart",
                           {&stages_[group.first_position], &stage}}) != "joint")
        continue;
      group.results.emplace_back(position, group.joint.values.size() + reduce.reducer.result);
      group.joint.reducer = side_by_side(group.joint.reducer, reduce.reducer);
      append(group.joint.values, own.values);
      return;
    }
    if (options_.constraints.allow_new(stage.name() + "_joint"))
      groups_.push_back({reduce, position, {{position, reduce.reducer.result}}});
  }

  /// Whether `stage` goes over pairs: it reuses its operands, or reads a tensor that does.
  [[nodiscard]] bool is_pairwise(const Stage& stage) const {
    const Contraction found = analyze_contraction(stage);
    if (found.is_matrix_product() && found.multiplies_operands()) return false;
    return (found.has_reuse && !found.slides) ||
           std::ranges::any_of(stage.reads(),
                               [&](const Load& read) { return reads_expansion(read); });
  }

  [[nodiscard]] const std::vector<Merged>& groups() const { return groups_; }

 private:
  [[nodiscard]] bool reads_expansion(const Load& read) const {
    const Stage& source = stages_[flow_.positions.at(read.buffer)];
    return source.is_computed() && is_expansion(source, options_.target);
  }

  /// The joint reduction stands where the first did, so all that it reads must be there by then.
  [[nodiscard]] bool can_join(const Merged& group, const Stage& stage) const {
    const Reduce& reduce = *stage.as<Reduce>();
    const auto is_ready = [&](const Buffer& operand) {
      return flow_.positions.at(operand) < group.first_position;
    };
    return extents_of(reduce.axes) == extents_of(group.joint.axes) &&
           extents_of(reduce.reduced) == extents_of(group.joint.reduced) &&
           group.joint.values.size() + reduce.values.size() <= kMostMembers &&
           std::ranges::all_of(stage.operands(), is_ready) &&
           std::ranges::all_of(stage.sizes(),
                               [&](const Var& size) { return size.source() == nullptr; });
  }

  [[nodiscard]] bool share_work(const Reduce& first, const Reduce& second) const {
    std::unordered_set<Expr> parts;
    for (const Expr& value : first.values)
      for_each_expr(value, [&](const Expr& part) { parts.insert(part); });
    bool shares = false;
    for (const Expr& value : second.values) {
      for_each_expr(value, [&](const Expr& part) {
        const auto* read = part.as<Load>();
        shares |=
            parts.contains(part) &&
            (read != nullptr ? reads_expansion(*read) : part.node()->depth >= kLeastSharedDepth);
      });
    }
    return shares;
  }

  const std::vector<Stage>& stages_;
  Dataflow flow_;
  const PassOptions& options_;
  std::vector<Merged> groups_;
};

}  // namespace

void merge_reductions(Graph& graph, const PassOptions& options) {
  const std::vector<Stage>& stages = graph.program.stages;
  std::vector<bool> is_taken = find_stages_in_scans(graph.program);
  const std::vector<size_t> firsts = first_results(stages);
  for (size_t i = 0; i < stages.size(); ++i) {
    if (firsts[i] != i) is_taken[i] = is_taken[firsts[i]] = true;
  }
  Merger merger(graph.program, options);
  for (size_t i = 0; i < stages.size(); ++i) {
    const Stage& stage = stages[i];
    const bool is_plain =
        stage.role == Role::None && stage.layout.is_plain() && !stage.defines_size;
    if (stage.as<Reduce>() != nullptr && is_plain && !is_taken[i] && merger.is_pairwise(stage))
      merger.add(i);
  }

  std::unordered_map<Buffer, std::vector<Stage>> replacements;
  for (const Merged& group : merger.groups()) {
    if (group.results.size() == 1) continue;
    for (const auto& [position, member] : group.results) {
      const Buffer& tensor = stages[position].tensor;
      Reduce joint = group.joint;
      joint.reducer.result = member;
      const Buffer result(tensor.name() + "_joint", tensor.type(), tensor.shape());
      replacements[tensor] = {{result, joint},
                              {tensor, Map{joint.axes, load(result, as_indices(joint.axes))}}};
    }
  }
  replace_stages(graph, [&](const Stage& stage) { return replacements[stage.tensor]; });
}

}  // namespace tilewright
