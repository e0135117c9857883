#include "te/tensor.h"

#include <algorithm>
#include <unordered_map>

#include "ir/error.h"
#include "ir/extents.h"
#include "ir/large_stack.h"
#include "ir/printer.h"
#include "ir/prove.h"
#include "te/check_reads.h"
#include "te/inferred_extents.h"
#include "te/pending_reductions.h"
#include "te/provenance.h"
#include "te/recurrence.h"

namespace tilewright {
namespace {

/// Checks the reads of one definition under the selects that lead to them, and turns its pending
/// reductions into stages.
class Finisher {
 public:
  Finisher(std::string name, std::vector<Var> axes, Expr condition = true)
      : name_(std::move(name)), axes_(std::move(axes)), condition_(std::move(condition)) {}

  Expr finish(const Expr& value) {
    if (const auto found = done_.find(value); found != done_.end()) return found->second;
    const Expr result = needs_work(value) ? rebuild(value) : value;
    done_.emplace(value, result);
    return result;
  }

  /// The reduction's result takes the order of the enclosing axes, and keeps those of extent 1 if
  /// it depends on all others, so that the enclosing stage reads it pointwise.
  Reduce finish(Reduce reduction) {
    const bool is_guarded = std::ranges::any_of(
        reduction.values, [&](const Expr& value) { return can_leave_tensor(value); });
    std::vector<Var> scope = axes_;
    append(scope, reduction.reduced);
    Finisher inner(name_, scope);
    for (size_t i = 0; i < reduction.values.size(); ++i) {
      Expr& value = reduction.values[i];
      if (is_guarded)
        value = operate(Op::Select, {condition_, value, reduction.reducer.identities[i]});
      value = inner.finish(value);
    }
    const std::vector<Var> used = free_axes(reduction.values, reduction.reduced);
    check_scope(used);
    reduction.axes = axes_;
    const auto is_unused = [&](const Var& axis) { return !contains(used, axis); };
    if (std::ranges::any_of(axes_, [&](const Var& a) { return is_unused(a) && a.extent() != 1; })) {
      std::erase_if(reduction.axes, is_unused);
    }
    return reduction;
  }

  void check_scope(const std::vector<Var>& used) const {
    for (const Var& axis : used) {
      if (contains(axes_, axis)) continue;
      refuse("{} uses the axis {}, which is not one of its own; reduce over it, as in sum",
             quote(name_), quote(axis.name()));
    }
  }

 private:
  static bool can_leave_tensor(const Expr& value) {
    bool found = false;
    for_each_expr(value, [&](const Expr& part) {
      found |= part.as<Require>() != nullptr;
      const auto* read = part.as<Load>();
      if (read == nullptr || found) return;
      const Reduce* pending = pending_reduction(*read);
      found = pending != nullptr ? std::ranges::any_of(pending->values, can_leave_tensor)
                                 : !is_safe_read(*read, true);
    });
    return found;
  }

  bool needs_work(const Expr& value) {
    if (const auto found = needs_work_.find(value); found != needs_work_.end())
      return found->second;
    const auto* operation = value.as<Operation>();
    const bool result =
        operation != nullptr
            ? std::ranges::any_of(operation->operands, [&](const Expr& e) { return needs_work(e); })
            : std::ranges::any_of(loads_in(value), [&](const Load& read) {
                return pending_reduction(read) != nullptr || !is_safe_read(read, condition_);
              });
    needs_work_.emplace(value, result);
    return result;
  }

  Expr rebuild(const Expr& value) {
    if (const auto* check = value.as<Require>()) {
      return with_operands(value, {finish(check->condition), finish(check->value)});
    }
    const auto* operation = value.as<Operation>();
    if (operation == nullptr) {
      if (const auto* number = value.as<IndexValue>()) return finish(number->index);
      if (const auto* test = value.as<NonNegative>()) return non_negative(finish(test->index));
      const Load& read = *value.as<Load>();
      return finish(
          Load{read.buffer, map_each(read.indices, [&](const Index& i) { return finish(i); })});
    }
    const auto& [op, operands] = *operation;
    if (op != Op::Select && op != Op::Choose) {
      return with_operands(value,
                           map_each(operands, [&](const Expr& part) { return finish(part); }));
    }
    const Expr test = finish(operands[0]);
    const auto side = [&](const Expr& holds, const Expr& chosen) {
      if (!can_leave_tensor(chosen)) return finish(chosen);
      // The enclosing condition may itself guard the reads of this one.
      const bool reads = !loads_in(holds).empty() && !condition_.is(1);
      const Expr both =
          reads ? condition_ && select(condition_, holds, false) : condition_ && holds;
      return Finisher(name_, axes_, both).finish(chosen);
    };
    const Expr if_true = side(test, operands[1]);
    return select(test, if_true, side(!test, operands[2]));
  }

  /// The values that an index loads have selects of their own.
  Index finish(const Index& index) {
    if (!index.has_loads()) return index;
    Index sum = index.offset();
    for (const auto& [coefficient, atom] : index.terms()) sum += finish(atom) * coefficient;
    return sum;
  }

  Index finish(const Atom& atom) {
    return match(
        atom->kind, [&](const atoms::Variable&) { return Index(atom); },
        [&](const atoms::Product& product) {
          return element_count(map_each(product.factors, [&](const Atom& a) { return finish(a); }));
        },
        [&](const atoms::Binary& binary) {
          const Index a = finish(binary.a);
          return apply_function(binary.function, a, finish(binary.b));
        },
        [&](const atoms::Loaded& loaded) {
          return Index(make_atom(atoms::Loaded{finish(Expr(loaded.value)).node(), loaded.extent}));
        });
  }

  Expr finish(const Load& read) {
    const Reduce* pending = pending_reduction(read);
    if (pending == nullptr) return check_read(read, condition_);
    Reduce reduction = finish(*pending);
    std::vector<Index> indices = as_indices(reduction.axes);
    const std::string name = name_ + "_" + reduction.reducer.name;
    return load(define_reduction(name, std::move(reduction), false), std::move(indices));
  }

  std::string name_;
  std::vector<Var> axes_;
  Expr condition_;
  std::unordered_map<Expr, Expr> done_;
  std::unordered_map<Expr, bool> needs_work_;
};

}  // namespace

Buffer define(std::string name, DType type, Shape shape, Provenance provenance) {
  if (std::ssize(shape) > kMaxRank) {
    refuse("{} would have rank {}; the limit is {}", quote(name), shape.size(), kMaxRank);
  }
  for (const Index& extent : shape) {
    if (extent == inferred() && !provenance.is_pending)
      refuse("the shape of {} cannot be inferred; give each size", quote(name));
    if (extent.bounds().high < 0 || (extent.has_axes() && !provenance.is_pending)) {
      refuse("{} cannot have the shape {}: a size is zero or more, and depends on no axis",
             quote(name), to_string(shape));
    }
  }
  Buffer buffer(std::move(name), type, std::move(shape), make_chain_link(std::move(provenance)));
  static_cast<void>(buffer.bytes());  // Refuses a size that overflows.
  return buffer;
}

Tensor placeholder(std::string name, DType type, Shape shape) {
  return Tensor(define(std::move(name), type, std::move(shape), {Input{}}));
}

Tensor constant_tensor(std::string name, Array data) {
  const DType type = data.type();
  Shape shape = data.shape();
  return Tensor(define(std::move(name), type, std::move(shape), {Constant{std::move(data)}}));
}

Tensor compute(std::string name, const std::vector<Var>& axes, const Expr& value) {
  if (std::ranges::any_of(axes, is_unsized)) {
    const SizedAxes sized = infer_extents(axes, value);
    Tensor tensor = compute(std::move(name), sized.parts.reduced, sized.parts.values.front());
    for (const SizeCheck& check : sized.checks) tensor = with_size_check(tensor, check);
    return tensor;
  }
  const Shape shape = extents_of(axes);
  if (contains(shape, Index(0))) {  // No element is ever evaluated, so nothing is read.
    Provenance empty{Map{axes, Scalar::from_integer(value.type(), 0)}};
    for (const Load& read : loads_in(value)) {
      if (const Provenance* source = read.buffer.provenance()) append(empty.checks, source->checks);
    }
    return Tensor(define(std::move(name), value.type(), shape, std::move(empty)));
  }
  if (!has_large_stack()) return run_on_large_stack([&] { return compute(name, axes, value); });
  Finisher finisher(name, axes);
  const auto* read = value.as<Load>();
  if (const Reduce* pending = read != nullptr ? pending_reduction(*read) : nullptr) {
    Reduce reduction = finisher.finish(*pending);
    if (reduction.axes == axes) {
      return Tensor(define_reduction(std::move(name), std::move(reduction), false));
    }
  }
  const Expr finished = finisher.finish(typed(value));
  finisher.check_scope(free_axes({finished}, {}));
  return Tensor(define(std::move(name), finished.type(), shape, {Map{axes, finished}}));
}

Tensor scatter(std::string name, Scatter definition) {
  auto& [axes, reduced, initial, condition, value, targets, combine] = definition;
  const Shape shape = extents_of(axes);
  initial = typed(initial);
  value = typed(value);
  if (targets.size() != axes.size() || value.type() != initial.type() ||
      condition.type() != DType::Bool) {
    refuse("{} needs one target for each axis, a boolean condition, and values of one type",
           quote(name));
  }
  guard_ranges(definition);
  if (contains(shape, Index(0)) || contains(extents_of(reduced), Index(0))) {
    return compute(std::move(name), axes, initial);
  }
  std::vector<Var> scope = reduced;
  for (size_t i = 0; i < axes.size(); ++i) {
    if (definition.is_free(i)) scope.push_back(axes[i]);
  }
  initial = Finisher(name, axes).finish(initial);
  condition = Finisher(name, scope).finish(condition);
  Finisher finisher(name, scope, condition);
  value = finisher.finish(value);
  const Expr element = finisher.finish(load(Buffer(name, value.type(), shape), targets));
  targets = element.as<Load>()->indices;
  finisher.check_scope(free_axes({condition, value, element}, {}));
  const DType type = definition.updated(element).type();
  return Tensor(define(std::move(name), type, shape, {std::move(definition)}));
}

Tensor scan(std::string name, const std::vector<Var>& axes, size_t step, const Expr& initial,
            const std::function<Tensor(const Tensor& previous)>& next, Order sense) {
  const auto next_of_one = [&](const std::vector<Tensor>& previous) {
    return std::vector{next(previous.front())};
  };
  return scan({{std::move(name), initial}}, axes, step, next_of_one, sense).front();
}

std::vector<Tensor> scan(
    const std::vector<ScanState>& states, const std::vector<Var>& axes, size_t step,
    const std::function<std::vector<Tensor>(const std::vector<Tensor>& previous)>& next,
    Order sense) {
  if (states.empty()) refuse("a scan needs at least one state");
  const Shape shape = extents_of(axes);
  if (step >= axes.size()) {
    refuse("{} has rank {}, so it cannot step along axis {}", quote(states[0].name), axes.size(),
           step);
  }
  Scan definition{.axes = axes, .step = step, .sense = sense, .id = next_id()};
  const bool has_later_steps = !contains(shape, Index(0)) && shape[step] != 1;
  std::vector<Tensor> previous;
  for (const auto& [name, initial] : states) {
    Tensor& first = previous.emplace_back(compute(name + "_previous", axes, initial));
    if (!has_later_steps) continue;
    const auto* start = std::get_if<Map>(&first.buffer().provenance()->definition);
    const Carry carry{axes, start != nullptr ? start->value : first(as_indices(axes)),
                      definition.id, previous.size() - 1};
    first = Tensor(define(first.name(), first.type(), shape, {carry}));
  }

  std::vector<Tensor> results = next(previous);
  if (results.size() != states.size()) {
    refuse("a step of {} returns {} tensors, but the scan has {} states; return one for each",
           quote(states[0].name), results.size(), states.size());
  }
  for (size_t i = 0; i < states.size(); ++i) {
    if (results[i].type() != previous[i].type() || results[i].shape() != shape) {
      refuse("a step of {} returns {}, but its state is {}; make them alike", quote(states[i].name),
             describe_type(results[i].type(), results[i].shape()),
             describe_type(previous[i].type(), shape));
    }
    definition.values.push_back(results[i](as_indices(axes)));
  }
  if (!has_later_steps) return results;

  const auto define_result = [&](size_t i) {
    definition.result = i;
    return Tensor(define(states[i].name, previous[i].type(), shape, {definition}));
  };
  definition.free_axes = check_last_scan(collect({define_result(0)}));
  for (size_t i = 0; i < states.size(); ++i) results[i] = define_result(i);
  return results;
}

Tensor sort(std::string name, Sort definition) {
  auto& [axes, axis, candidate, key, order] = definition;
  const Shape shape = extents_of(axes);
  if (axis >= axes.size() || candidate.is_size()) {
    refuse("{} needs one of its own axes to sort along, and an axis for the candidates",
           quote(name));
  }
  if (contains(shape, Index(0)) || candidate.extent() == 0) {
    return compute(std::move(name), axes, candidate.extent());
  }
  std::vector<Var> scope = axes;
  scope[axis] = candidate;
  Finisher finisher(name, scope);
  key = finisher.finish(typed(key));
  finisher.check_scope(free_axes({key}, {}));
  if (key.type() == DType::Bool) key = cast(DType::U8, key);
  return Tensor(define(std::move(name), DType::I64, shape, {std::move(definition)}));
}

Index size_from(std::string name, const Expr& value, int64_t estimated) {
  Index index = to_index(value);
  if (!index.has_loads() && !index.has_axes() && prove_non_negative(index)) return index;
  const std::string message = fmt::format("the size {} is negative", quote(name));
  if (index.is_constant()) refuse("{}: it is {}; give 0 or more", message, index.value());
  const Expr wide = as_i64(value);
  const Tensor source = compute(name, std::vector<Var>(),
                                require(wide >= 0, wide, message + "; it must be 0 or more"));
  return Var::data_dependent_size(std::move(name), std::max<int64_t>(estimated, 0),
                                  source().node());
}

Index signed_size_from(const std::string& name, const Expr& value, int64_t estimated) {
  Index index = to_index(value);
  if (!index.has_loads() && !index.has_axes()) return index;
  const Expr wide = as_i64(value);
  const Index above = size_from(name, max(wide, 0), estimated);
  return above - size_from("minus_" + name, max(-wide, 0), -estimated);
}

Tensor with_size_check(const Tensor& tensor, SizeCheck check) {
  if (check.condition.is(1)) return tensor;
  if (check.condition.is(0)) throw UserError(check.message);
  const Provenance* own = tensor.buffer().provenance();
  if (own == nullptr || !std::holds_alternative<Map>(own->definition)) {
    const std::vector<Var> axes = make_axes(tensor.shape());
    return with_size_check(compute("checked", axes, tensor(as_indices(axes))), std::move(check));
  }
  Provenance checked = *own;
  checked.checks.push_back(std::move(check));
  return Tensor(define(tensor.name(), tensor.type(), tensor.shape(), std::move(checked)));
}

std::vector<Var> make_axes(const Shape& shape) {
  constexpr std::string_view kLetters = "ijklmnpq";
  std::vector<Var> axes;
  axes.reserve(shape.size());
  for (size_t i = 0; i < shape.size(); ++i) {
    axes.emplace_back(i < kLetters.size() ? std::string(1, kLetters[i]) : fmt::format("i{}", i),
                      shape[i]);
  }
  return axes;
}

void detail::check_arity(const std::string& name, size_t rank, size_t arity) {
  if (rank == arity) return;
  refuse("{} has rank {}, but its body takes {} indices; give it one per axis", quote(name), rank,
         arity);
}

}  // namespace tilewright
