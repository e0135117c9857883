#include "graph/find_views.h"

#include <unordered_set>

#include "graph/dataflow.h"
#include "graph/patterns.h"
#include "ir/extents.h"
#include "ir/prove.h"
#include "te/recurrence.h"

namespace tilewright {
namespace {

/// An operand of a view, and how many bytes after the view's start it must start.
struct Part {
  const Stage* stage;
  int64_t offset;
};

/// Tensors whose addresses are tied to each other.
struct Cluster {
  std::vector<Part> members;
  /// The members that are not views. They must not overlap.
  std::vector<Part> stored;
};

Index end_of(const Part& part) {
  return stored_bytes(part.stage->tensor, part.stage->layout) + part.offset;
}

/// Whether `value` picks among whole tensors that lie end to end along `axis`, from `begin` to
/// `end`.
bool joins_along(const Expr& value, const std::vector<Var>& axes, size_t axis, const Index& begin,
                 const Index& end) {
  if (const auto* read = value.as<Load>()) {
    std::vector<Index> at = as_indices(axes);
    Shape shape = extents_of(axes);
    at[axis] = at[axis] - begin;
    shape[axis] = end - begin;
    return read->indices == at && read->buffer.shape() == shape;
  }
  const std::vector<Expr>* operands = value.operands_of(Op::Select);
  const auto* test = operands != nullptr ? (*operands)[0].as<NonNegative>() : nullptr;
  if (test == nullptr) return false;
  const Index border = test->index + axes[axis] + 1;
  return border.is_constant() && joins_along((*operands)[1], axes, axis, begin, border) &&
         joins_along((*operands)[2], axes, axis, border, end);
}

bool is_concatenation(const Stage& stage) {
  const auto* map = stage.as<Map>();
  if (map == nullptr || map->value.as<Load>() != nullptr) return false;
  for (size_t axis = 0; axis < map->axes.size(); ++axis) {
    if (joins_along(map->value, map->axes, axis, 0, map->axes[axis].extent())) return true;
  }
  return false;
}

class ViewFinder {
 public:
  ViewFinder(const Program& program, int64_t alignment)
      : stages_(program.stages), flow_(program), alignment_(alignment) {}

  /// Makes views of all the stages at `positions`, or of none.
  bool add(const StageGroup& positions) {
    Changes changes;
    for (const size_t position : positions) {
      if (!tie(stages_[position], changes)) return false;
    }
    for (auto& [tensor, cluster] : changes) clusters_.insert_or_assign(tensor, std::move(cluster));
    append(views_, positions);
    return true;
  }

  Views finish() && {
    std::ranges::sort(views_);
    Views views{map_each(views_, [&](size_t position) { return stages_[position]; })};
    for (const auto& [tensor, cluster] : clusters_) {
      if (views.sites.contains(tensor)) continue;
      const Part home = std::ranges::min(cluster->members, {}, [&](const Part& part) {
        return std::pair(!is_port(part), part.offset);
      });
      for (const auto& [stage, offset] : cluster->members) {
        views.sites.emplace(stage->tensor, Views::Site{home.stage->tensor, offset - home.offset});
      }
    }
    return views;
  }

 private:
  using Changes = std::unordered_map<Buffer, std::shared_ptr<const Cluster>>;

  [[nodiscard]] bool is_port(const Part& part) const {
    return !part.stage->is_computed() || flow_.is_output[flow_.positions.at(part.stage->tensor)];
  }

  /// Nothing unless each element of the operand that `view` reads is at the view's own address.
  [[nodiscard]] std::optional<Part> locate(const Stage& view, const Load& read) const {
    const Stage& source = stages_[flow_.positions.at(read.buffer)];
    const Index distance = view.role == Role::WordView
                               ? 0
                               : view.layout.offset(as_indices(view.axes()), view.tensor.shape()) -
                                     source.layout.offset(read.indices, read.buffer.shape());
    const auto is_unfit = [](const Stage& stage) {
      return stage.as<Constant>() != nullptr || stage.defines_size ||
             !data_dependent_sizes(stage.tensor.shape()).empty() ||
             estimated_elements(stage.tensor) == 0;
    };
    if (!distance.is_constant() || is_unfit(view) || is_unfit(source)) return std::nullopt;
    const int64_t offset = distance.value() * byte_size(view.tensor.type());
    return offset % alignment_ == 0 ? std::optional(Part{&source, offset}) : std::nullopt;
  }

  bool tie(const Stage& view, Changes& changes) const {
    Cluster joined{{{&view, 0}}};
    for (const Load& read : view.reads()) {
      const std::optional<Part> part = locate(view, read);
      if (!part || !absorb(joined, cluster_of(*part->stage, changes), *part)) return false;
    }
    if (!fits_its_ports(joined)) return false;
    const auto shared = std::make_shared<const Cluster>(std::move(joined));
    for (const Part& member : shared->members) changes[member.stage->tensor] = shared;
    return true;
  }

  [[nodiscard]] Cluster cluster_of(const Stage& stage, const Changes& changes) const {
    if (changes.contains(stage.tensor)) return *changes.at(stage.tensor);
    if (clusters_.contains(stage.tensor)) return *clusters_.at(stage.tensor);
    return {{{&stage, 0}}, {{&stage, 0}}};
  }

  /// Adds `other` to `joined`, moved so that `part` is where it must be.
  static bool absorb(Cluster& joined, const Cluster& other, const Part& part) {
    const auto known = std::ranges::find(joined.members, part.stage, &Part::stage);
    if (known != joined.members.end()) return known->offset == part.offset;
    const int64_t shift =
        part.offset - std::ranges::find(other.members, part.stage, &Part::stage)->offset;
    const auto moved = [&](const Part& each) { return Part{each.stage, each.offset + shift}; };
    const std::vector<Part> stored = map_each(other.stored, moved);
    for (const Part& a : stored) {
      const auto is_apart = [&](const Part& b) {
        return prove_at_most(end_of(a), b.offset) || prove_at_most(end_of(b), a.offset);
      };
      if (!std::ranges::all_of(joined.stored, is_apart)) return false;
    }
    append(joined.stored, stored);
    append(joined.members, map_each(other.members, moved));
    return true;
  }

  /// The caller's memory holds one input or output, and has no room around it.
  [[nodiscard]] bool fits_its_ports(const Cluster& cluster) const {
    std::vector<Part> ports = cluster.members;
    std::erase_if(ports, [&](const Part& part) { return !is_port(part); });
    if (ports.size() != 1) return ports.empty();
    return std::ranges::all_of(cluster.members, [&](const Part& part) {
      return part.offset >= ports[0].offset && prove_at_most(end_of(part), end_of(ports[0]));
    });
  }

  const std::vector<Stage>& stages_;
  Dataflow flow_;
  int64_t alignment_;
  Changes clusters_;
  StageGroup views_;
};

}  // namespace

Views find_views(const Program& program, std::vector<StageGroup>& groups,
                 const ScheduleConstraints& constraints, int64_t alignment) {
  std::unordered_set<size_t> recurrent;
  for (const Recurrence& each : find_recurrences(program))
    recurrent.insert(each.begin(), each.end());
  const auto is_free = [&](size_t position) {
    return !recurrent.contains(position) &&
           !constraints.stages.contains(program.stages[position].name());
  };
  ViewFinder finder(program, alignment);
  for (StageGroup& group : groups) {
    std::unordered_set<Buffer> computed_here;
    std::erase_if(group, [&](size_t position) {
      const Stage& stage = program.stages[position];
      const auto is_here = [&](const Buffer& operand) { return computed_here.contains(operand); };
      const bool is_view = is_free(position) && is_concatenation(stage) &&
                           std::ranges::none_of(stage.operands(), is_here) &&
                           finder.add({position});
      if (!is_view) computed_here.insert(stage.tensor);
      return is_view;
    });
    const auto is_one_read = [&](size_t position) {
      const Stage& stage = program.stages[position];
      // A schedule that names words only reads them.
      if (stage.role == Role::WordView) return group.size() == 1;
      const auto* map = stage.as<Map>();
      return is_free(position) && map != nullptr && map->value.as<Load>() != nullptr;
    };
    if (std::ranges::all_of(group, is_one_read) && finder.add(group)) group.clear();
  }
  std::erase(groups, StageGroup{});
  return std::move(finder).finish();
}

}  // namespace tilewright
