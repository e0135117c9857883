#include "graph/narrow/level_tracer.h"

#include <algorithm>

namespace tilewright {

Dequantization substituted(const Dequantization& form, const Substitution& values) {
  Rewriter rewriter = substituter(values);
  return {rewriter(form.level), rewriter(form.zero), rewriter(form.scale)};
}

bool LevelTracer::is_constant(const Dequantization& form) const {
  for (std::vector<Buffer> sources{form.level.as<Load>()->buffer}; sources.size() == 1;) {
    if (editor_.constant(sources.front()) != nullptr) return true;
    if (editor_.map(sources.front()) == nullptr) break;
    sources = editor_.stage(sources.front()).operands();
  }
  return false;
}

std::optional<Dequantization> LevelTracer::trace(const Expr& value) {
  std::optional<Dequantization> form = unfold(value);
  return form && form->level.as<Load>() != nullptr ? form : std::nullopt;
}

std::optional<Dequantization> LevelTracer::unfold(const Expr& value) {
  if (std::optional<Dequantization> form = as_dequantization(value)) {
    form->zero = as_literal_if_uniform(form->zero);
    return form;
  }
  if (const auto* read = value.as<Load>()) {
    const std::optional<Dequantization> form = unfold(read->buffer);
    if (!form) return std::nullopt;
    return substituted(*form, bind_vars(editor_.map(read->buffer)->axes, read->indices));
  }
  // Padding with zeros is padding with the zero point.
  const auto* sides = value.operands_of(Op::Select);
  std::optional<Dequantization> form =
      sides != nullptr && sides->back().is(0) ? unfold((*sides)[1]) : std::nullopt;
  if (!form) return std::nullopt;
  const Expr& is_inside = sides->front();
  const auto is_guarded = [&](const Expr& parameter) {
    const std::vector<Load> reads = loads_in(parameter);
    const auto is_indirect = [](const Load& read) {
      return std::ranges::any_of(read.indices, &Index::has_loads);
    };
    return !used_axes(parameter, vars_in(is_inside)).empty() ||
           std::ranges::any_of(reads, is_indirect);
  };
  if (is_guarded(form->zero) || is_guarded(form->scale)) return std::nullopt;
  form->level = select(is_inside, form->level, form->zero);
  return form;
}

std::optional<Dequantization> LevelTracer::unfold(const Buffer& tensor) {
  if (const auto found = forms_.find(tensor); found != forms_.end()) return found->second;
  const Map* map = editor_.map(tensor);
  std::optional<Dequantization> form =
      map != nullptr && !editor_.is_named(tensor) ? unfold(map->value) : std::nullopt;
  const auto* read = form ? form->level.as<Load>() : nullptr;
  if (form && (read == nullptr || !is_pointwise(*read, editor_.stage(tensor))))
    form->level = editor_.add_map(tensor.name() + "_levels", map->axes, form->level);
  return forms_.emplace(tensor, form).first->second;
}

Expr LevelTracer::as_literal_if_uniform(const Expr& zero) const {
  const auto* read = zero.as<Load>();
  const Constant* known = read != nullptr ? editor_.constant(read->buffer) : nullptr;
  if (known == nullptr || known->data.size() == 0) return zero;
  const std::span bytes(known->data.data(), known->data.bytes());
  return std::ranges::count(bytes, bytes.front()) == std::ssize(bytes) ? Expr(known->data.at(0))
                                                                       : zero;
}

}  // namespace tilewright
