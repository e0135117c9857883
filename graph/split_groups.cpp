#include "graph/split_groups.h"

#include "graph/fold_constants.h"
#include "graph/patterns.h"
#include "ir/extents.h"
#include "te/contraction.h"
#include "te/quantization.h"

namespace tilewright {
namespace {

constexpr double kLongSum = 128;

struct Grouping {
  Var filter;
  /// The sizes of one group.
  int64_t filters;
  int64_t channels;

  /// Whether each vector of filters reads one channel, or the same few places of whole blocks.
  [[nodiscard]] bool suits(int64_t lanes) const {
    if (lanes % filters != 0) return filters % lanes == 0;
    const int64_t span = lanes / filters * channels;
    return lanes % span == 0 || span % lanes == 0;
  }
};

std::optional<Grouping> find_grouping(const Stage& stage) {
  const Contraction sum = analyze_contraction(stage);
  const bool sums_bytes = sum.multiplies_operands() && is_byte(sum.operands[0].type());
  if ((!sum.sums_float_products() && !sums_bytes) || estimated_elements(stage.tensor) == 0)
    return std::nullopt;
  for (const Load& read : stage.reads()) {
    for (const Index& index : read.indices) {
      for (const Term& term : index.terms()) {
        const auto* call = std::get_if<atoms::Binary>(&term.atom->kind);
        if (call == nullptr || call->function != atoms::Function::Quotient) continue;
        const std::optional<Var> filter = call->a.as_var();
        if (filter && contains(stage.axes(), *filter) && filter->extent().is_constant() &&
            call->b.is_constant() && call->b.value() > 1 && term.coefficient > 0 &&
            floor_mod(filter->extent(), call->b) == 0)
          return Grouping{*filter, call->b.value(), term.coefficient};
      }
    }
  }
  return std::nullopt;
}

/// `items` with the one at `place` replaced by two.
template <typename Item>
std::vector<Item> with_two(std::vector<Item> items, size_t place, const Item& a, const Item& b) {
  items[place] = b;
  items.insert(items.begin() + static_cast<ptrdiff_t>(place), a);
  return items;
}

std::vector<Stage> split(const Stage& whole, const Grouping& grouping, const std::string& name) {
  const Var group("group", floor_div(grouping.filter.extent(), grouping.filters));
  const Var member(grouping.filter.name(), grouping.filters);
  const Index filter = (Index(group) * grouping.filters) + member;
  std::vector<Stage> stages;

  // Only weights that have both axes too can be packed.
  const auto reshaped = [&](const Load& read) -> std::optional<Expr> {
    const auto place = static_cast<size_t>(std::ranges::find(read.indices, Index(grouping.filter)) -
                                           read.indices.begin());
    if (place == read.indices.size() || read.buffer.shape()[place] != grouping.filter.extent())
      return std::nullopt;
    const Shape shape = with_two(read.buffer.shape(), place, group.extent(), member.extent());
    const std::vector<Var> axes = make_axes(shape);
    const std::vector<Index> at = unravel(ravel(as_indices(axes), shape), read.buffer.shape());
    stages.push_back(
        {Buffer(name + "_weights", read.buffer.type(), shape), Map{axes, load(read.buffer, at)}});
    return load(stages.back().tensor, with_two<Index>(read.indices, place, group, member));
  };
  Reduce reduce = *whole.with_loads(reshaped).as<Reduce>();
  reduce.values = {substitute(reduce.values.front(), {{grouping.filter, filter}})};
  std::erase(reduce.axes, grouping.filter);
  std::vector<Index> at = as_indices(reduce.axes);
  append(reduce.axes, std::vector{group, member});
  append(at, unravel(grouping.filter, {group.extent(), member.extent()}));

  const Buffer groups(name, whole.tensor.type(), extents_of(reduce.axes));
  stages.push_back({groups, std::move(reduce)});
  stages.push_back({whole.tensor, Map{whole.axes(), load(groups, at)}, whole.layout});
  return stages;
}

bool should_split(const Stage& stage, const Grouping& grouping, const PassOptions& options) {
  const int64_t lanes = options.target.lanes(stage.tensor.type());
  if (!grouping.suits(lanes)) return true;
  if (grouping.filters < lanes) return false;
  // A contraction's larger register tile must pay for one more pass over the result.
  Knob knob{"groups", {"whole", "split"}, "whole", {&stage}, /*suits_all=*/true};
  if (grouping.filters >= 4 * lanes && reduction_length(stage) >= kLongSum)
    std::ranges::reverse(knob.options);
  return options.choose(knob) == "split";
}

}  // namespace

void split_groups(Graph& graph, const PassOptions& options) {
  const bool has_new_weights = replace_stages(graph, [&](const Stage& stage) -> std::vector<Stage> {
    const std::optional<Grouping> grouping = find_grouping(stage);
    if (!grouping || stage.role == Role::AttentionPart) return {};
    const std::string name = stage.name() + "_groups";
    const bool is_wanted = options.constraints.stages.empty()
                               ? should_split(stage, *grouping, options)
                               : options.constraints.stages.contains(name);
    return is_wanted ? split(stage, *grouping, name) : std::vector<Stage>{};
  });
  if (has_new_weights) fold_constants(graph, options);
}

}  // namespace tilewright
