#include "te/autodiff/pad_factors.h"

#include <algorithm>

#include "ir/prove.h"
#include "te/autodiff/new_stages.h"
#include "te/check_reads.h"
#include "te/tensor.h"

namespace tilewright::autodiff {
namespace {

bool is_read(const Expr& value) {
  const auto* narrow = value.operands_of(Op::Cast);
  return (narrow != nullptr ? narrow->front() : value).as<Load>() != nullptr;
}

/// Whether each axis in `index` is a term of its own, so that the extremes lie in corners.
bool is_affine(const Index& index) {
  return std::ranges::all_of(index.terms(), [](const Term& term) {
    return term.atom->newest_axis == 0 || Var::from(term.atom);
  });
}

Index extreme(const Index& index, bool highest) {
  Substitution corner;
  for (const Var& var : vars_in(index)) {
    if (var.is_size()) continue;
    corner.emplace(var, (index.coefficient(var) > 0) == highest ? var.extent() - 1 : Index(0));
  }
  return substitute(index, corner);
}

/// The same element from a copy of the tensor that has zeros wherever `read` leaves it.
Expr read_padded(Load read, std::vector<Stage>& stages) {
  const Shape& inner = read.buffer.shape();
  Shape shape = inner;
  std::vector<Index> firsts(shape.size());
  for (size_t i = 0; i < shape.size(); ++i) {
    if (prove_in_range(read.indices[i], inner[i])) continue;
    firsts[i] = extreme(read.indices[i], false);
    shape[i] = max(extreme(read.indices[i], true) + 1 - firsts[i], 0);
    read.indices[i] = read.indices[i] - firsts[i];
  }
  const std::vector<Var> axes = make_axes(shape);
  std::vector<Index> source;
  Expr is_inside = true;
  for (size_t i = 0; i < shape.size(); ++i) {
    is_inside = is_inside && in_range(source.emplace_back(firsts[i] + axes[i]), inner[i]);
  }
  const Expr value = select(is_inside, load(read.buffer, source), constant(read.buffer.type(), 0));
  return load(add_stage(stages, read.buffer.name() + "_padded", Map{axes, value}), read.indices);
}

}  // namespace

bool is_product_of_reads(const Expr& value) {
  const auto* factors = value.operands_of(Op::Mul);
  return factors != nullptr ? std::ranges::all_of(*factors, is_read) : is_read(value);
}

std::optional<Flow> pad_factors(const Flow& flow, const std::vector<Var>& reduced,
                                std::vector<Stage>& stages) {
  if (!is_product_of_reads(flow.amount)) return std::nullopt;
  std::vector<Expr> tests = flow.guard;
  for (const Load& read : loads_in(flow.amount)) {
    for (size_t i = 0; i < read.indices.size(); ++i) {
      const Index& index = read.indices[i];
      const Index& extent = read.buffer.shape()[i];
      if (index.has_loads()) return std::nullopt;
      if (prove_in_range(index, extent)) continue;
      if (!is_affine(index)) return std::nullopt;
      std::erase(tests, index >= 0);
      std::erase(tests, index < extent);
    }
  }
  for (const Expr& test : tests) {
    const auto is_reduced = [&](const Var& var) { return contains(reduced, var); };
    // A test that reads may itself rely on one that is gone.
    if (std::ranges::any_of(vars_in(test), is_reduced) || !loads_in(test).empty()) {
      return std::nullopt;
    }
  }
  const Expr amount = replace_loads(flow.amount, [&](const Load& read) -> std::optional<Expr> {
    if (is_safe_read(read, true)) return std::nullopt;
    return read_padded(read, stages);
  });
  return Flow{amount, tests};
}

}  // namespace tilewright::autodiff
