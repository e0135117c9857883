#include "frontends/te/definitions.h"

#include "frontends/te/inference.h"
#include "frontends/te/literals.h"
#include "frontends/te/scalar_evaluator.h"
#include "ir/extents.h"
#include "te/equations.h"
#include "te/ops/scatter.h"

namespace tilewright::te {
namespace {

Tensor apply_update(Scope& scope, const std::string& name, const Tensor& before,
                    const syntax::Update& update) {
  const auto& [tensor, indices] = *update.target.as<syntax::Read>();
  ScalarEvaluator::Uses uses = {&update.value};
  if (update.condition) uses.push_back(&*update.condition);
  for (const syntax::Expression& index : indices) uses.push_back(&index);
  for (const syntax::Expression* use : uses) {
    syntax::for_each_part(*use, [&](const syntax::Expression& part) {
      const auto* read = part.as<syntax::Read>();
      if (read == nullptr || read->tensor.text != name) return;
      scope.source().refuse_at(part.at,
                               "an update cannot read {}, which it is changing; combine with +=, "
                               "*=, min= or max=, or write a recurrence",
                               quote(name));
    });
  }
  uses.push_back(&update.target);

  ScalarEvaluator scalars(scope);
  Shape firsts;
  ops::Update written{scalars.open_ranges(update.axes, uses, firsts), {}, 0, update.combine};
  if (update.condition) written.condition = scalars.evaluate(*update.condition);
  if (written.condition.type() != DType::Bool)
    scope.source().refuse_at(update.condition->at,
                             "the condition must be bool; compare it, as in x != 0");
  written.target =
      map_each(indices, [&](const syntax::Expression& index) { return scalars.index(index); });
  const Expr value = scalars.evaluate_where(written.condition, update.value);
  written.value =
      scope.source().blaming(update.value.at, [&] { return give_type(value, before.type()); });
  if (update.combine == Op::Sub) {
    written.value = scope.source().blaming(update.value.at, [&] { return -written.value; });
    written.combine = Op::Add;
  }
  scalars.close_axes(written.axes);
  return scope.source().blaming(tensor.at, [&] {
    return scalars.blaming_reads([&] { return ops::update(name, before, written); });
  });
}

}  // namespace

std::vector<Tensor> define_recurrence(Scope& scope, const syntax::Recurrence& block) {
  const std::vector<DType> types = infer_types(scope, block);
  std::vector<Tensor> unknowns;
  for (const syntax::Let& let : block.lets) {
    ScalarEvaluator scalars(scope);
    const std::vector<Var> axes = scalars.open_axes(*let.axes, {&let.value});
    scalars.close_axes(axes);
    const syntax::Name& name = let.names.front();
    unknowns.push_back(placeholder(name.text, types[unknowns.size()], extents_of(axes)));
    scope.define(name, "a tensor", unknowns.back());
  }
  std::vector<Equation> equations;
  for (const syntax::Let& let : block.lets) {
    const Tensor& unknown = unknowns[equations.size()];
    equations.push_back({unknown, scope.source().blaming(let.names.front().at, [&] {
                           return ScalarEvaluator(scope).define(unknown.name(), *let.axes,
                                                                let.value, unknown.type());
                         })});
  }
  return solve_recurrence(equations);
}

Tensor apply_updates(Scope& scope, const std::string& name, Tensor initial,
                     const std::vector<syntax::Update>& updates) {
  for (const syntax::Update& update : updates) initial = apply_update(scope, name, initial, update);
  return initial;
}

}  // namespace tilewright::te
