#include "te/autodiff/pull_back.h"

#include <algorithm>

#include "te/autodiff/invert_read.h"
#include "te/autodiff/new_stages.h"
#include "te/autodiff/pad_factors.h"

namespace tilewright::autodiff {
namespace {

/// A read, on `axes`, of a new stage that sums `value` over `reduced`.
Expr sum_over(const std::vector<Var>& reduced, const Expr& value, std::vector<Var> axes,
              std::string name, std::vector<Stage>& stages) {
  const std::vector<Var> used = vars_in(value);
  std::erase_if(axes, [&](const Var& axis) { return axis.extent() != 1 && !contains(used, axis); });
  const Reduce sum{axes, reduced, sum_reducer(value.type()), {value}};
  return load(add_stage(stages, std::move(name), sum), as_indices(axes));
}

/// The sum for an element that `readers` covers, on the axes of its tensor.
std::optional<Expr> gather(const Flow& arrived, const Readers& readers, const std::string& name,
                           std::vector<Stage>& stages) {
  // The reader's own conditions only make sense inside its loops, so they come last.
  const Flow moved = arrived.substituted(readers.point);
  Flow flow = Flow{moved.amount}.provided(readers.is_inside);
  for (const Expr& condition : moved.guard) flow = flow.provided(condition);
  if (flow.condition().is(0)) return std::nullopt;

  if (!readers.reduced.empty()) {
    const std::optional<Flow> padded =
        flow.guard.empty() ? std::nullopt : pad_factors(flow, readers.reduced, stages);
    const Expr term = padded ? padded->amount : flow.value();
    const Expr total = sum_over(readers.reduced, term, readers.axes, name, stages);
    flow = padded ? padded->with_amount(total) : Flow{total};
  }
  return flow.substituted(bind_vars(readers.axes, readers.place)).value();
}

/// A scatter runs in order, so what a plain sum can add up first is left to one.
Flow sum_unindexed(const ReadFlow& arrival, std::vector<Var>& domain, const std::string& name,
                   std::vector<Stage>& stages) {
  const auto& [read, flow] = arrival;
  const std::vector<Var> tested = vars_in(flow.condition());
  std::vector<Var> kept;
  std::vector<Var> summed;
  for (const Var& var : domain) {
    if (var.extent() != 1)
      (uses(read, var) || contains(tested, var) ? kept : summed).push_back(var);
  }
  domain = kept;
  if (summed.empty()) return flow;
  return flow.with_amount(sum_over(summed, flow.value(), kept, name, stages));
}

Buffer scatter_add(const ReadFlow& arrival, std::vector<Var> domain, const std::string& name,
                   std::vector<Stage>& stages) {
  const Load& read = arrival.read;
  const Flow flow = sum_unindexed(arrival, domain, name + "_sum", stages);
  std::vector<Var> axes;
  for (size_t i = 0; i < read.indices.size(); ++i) {
    const Index& extent = read.buffer.shape()[i];
    const std::optional<Var> var = read.indices[i].as_var();
    const bool is_free = var && contains(domain, *var) && var->extent() == extent;
    axes.push_back(is_free ? *var : Var("e" + std::to_string(i), extent));
    std::erase(domain, axes.back());
  }
  if (domain.empty()) domain.emplace_back("r", 1);
  const Expr zero = constant(flow.amount.type(), 0);
  return add_stage(
      stages, name + "_scatter",
      Scatter{axes, domain, zero, flow.condition(), flow.amount, read.indices, Op::Add});
}

}  // namespace

std::optional<Expr> pull_back(const ReadFlow& arrival, const std::vector<Var>& domain,
                              const std::vector<Var>& element, std::vector<Stage>& stages) {
  if (contains(extents_of(joined(domain, element)), Index(0))) return std::nullopt;
  const std::string name = "d_" + arrival.read.buffer.name();
  const std::optional<std::vector<Readers>> inverse = invert_read(arrival.read, domain, element);
  if (!inverse) return load(scatter_add(arrival, domain, name, stages), as_indices(element));

  std::optional<Expr> total;
  for (const Readers& readers : *inverse) {
    if (readers.covers.is(0)) continue;
    const std::optional<Expr> part = gather(arrival.flow, readers, name + "_sum", stages);
    if (part) total = select(readers.covers, *part, total.value_or(constant(part->type(), 0)));
  }
  return total;
}

}  // namespace tilewright::autodiff
