#include "te/interpreter.h"

#include <algorithm>
#include <array>
#include <deque>
#include <functional>
#include <numeric>
#include <unordered_set>

#include "ir/error.h"
#include "ir/printer.h"
#include "te/ranges.h"
#include "te/recurrence.h"

namespace tilewright {
namespace {

using Arrays = std::unordered_map<Buffer, Array>;

/// Turns expressions into closures once, so that evaluating an element looks nothing up.
class Machine {
 public:
  using Value = std::function<Scalar()>;
  using Position = std::function<int64_t()>;

  Machine(const std::unordered_map<Buffer, Array>& arrays, SizeValues sizes)
      : arrays_(arrays), vars_(std::move(sizes)) {}

  int64_t& slot(const Var& var) { return vars_[var]; }

  /// Lets `register_name[]` be read from `value`, as a reducer's operands are.
  void bind(const Expr& stand_in, const Scalar& value) {
    compiled_.emplace(stand_in, [&value] { return value; });
  }

  /// Call after changing a variable or a bound value.
  void forget() { ++epoch_; }

  const Value& compile(const Expr& expr) {
    if (const auto found = compiled_.find(expr); found != compiled_.end()) return found->second;
    Value fresh =
        match(expr.node()->kind, [&](const auto& kind) { return this->make(expr, kind); });
    Cache& cache = caches_.emplace_back();
    const auto once_per_element = [this, &cache, fresh = std::move(fresh)] {
      if (cache.epoch != epoch_) cache = {epoch_, fresh()};
      return cache.value;
    };
    return compiled_.emplace(expr, once_per_element).first->second;
  }

 private:
  struct Cache {
    int64_t epoch = -1;
    Scalar value;
  };

  Position compile(const Index& index) {
    const auto terms = map_each(index.terms(), [&](const Term& term) {
      return std::pair(term.coefficient, compile(term.atom));
    });
    return [terms, offset = index.offset()] {
      auto total = static_cast<uint64_t>(offset);
      for (const auto& [coefficient, atom] : terms)
        total += static_cast<uint64_t>(coefficient) * static_cast<uint64_t>(atom());
      return static_cast<int64_t>(total);
    };
  }

  Position compile(const Atom& atom) {
    if (const std::optional<Var> var = Var::from(atom)) {
      ensure(vars_.contains(*var), "a variable without a value");
      return [&value = slot(*var)] { return value; };
    }
    if (const auto* loaded = std::get_if<atoms::Loaded>(&atom->kind)) {
      return [&value = compile(Expr(loaded->value))] { return value().integer(); };
    }
    if (const auto* product = std::get_if<atoms::Product>(&atom->kind)) {
      return [factors = map_each(product->factors, [&](const Atom& a) { return compile(a); })] {
        uint64_t result = 1;
        for (const Position& factor : factors) result *= static_cast<uint64_t>(factor());
        return static_cast<int64_t>(result);
      };
    }
    const auto& binary = std::get<atoms::Binary>(atom->kind);
    return [function = binary.function, a = compile(binary.a), b = compile(binary.b)] {
      return apply_function(function, a(), b()).value();
    };
  }

  static Value make(const Expr& expr, const Literal& literal) {
    return [value = literal.value.cast(expr.type())] { return value; };
  }

  Value make(const Expr& /*expr*/, const IndexValue& value) {
    return [index = compile(value.index)] { return Scalar::from_integer(DType::I64, index()); };
  }

  Value make(const Expr& /*expr*/, const NonNegative& test) {
    return [index = compile(test.index)] {
      return Scalar::from_bits(DType::Bool, index() >= 0 ? 1 : 0);
    };
  }

  Value make(const Expr& /*expr*/, const Load& read) {
    const auto indices = map_each(read.indices, [&](const Index& index) { return compile(index); });
    return [&array = arrays_.at(read.buffer), indices] {
      int64_t position = 0;
      for (size_t axis = 0; axis < indices.size(); ++axis) {
        const int64_t index = indices[axis]();
        ensure(index >= 0 && index < array.dims()[axis], "an unchecked read left its tensor");
        position = (position * array.dims()[axis]) + index;
      }
      return array.at(position);
    };
  }

  Value make(const Expr& /*expr*/, const Require& check) {
    return
        [&holds = compile(check.condition), &value = compile(check.value), text = check.message] {
          if (!holds().is_true()) throw UserError(text);
          return value();
        };
  }

  Value make(const Expr& expr, const Operation& operation) {
    const auto operands = map_each(operation.operands, [&](const Expr& e) { return &compile(e); });
    if (operation.op == Op::Select) {
      return [operands] { return (*operands[(*operands[0])().is_true() ? 1 : 2])(); };
    }
    return [op = operation.op, type = expr.type(), operands] {
      std::array<Scalar, 4> values;
      for (size_t i = 0; i < operands.size(); ++i) values.at(i) = (*operands[i])();
      return evaluate(op, type, std::span(values).first(operands.size()));
    };
  }

  const std::unordered_map<Buffer, Array>& arrays_;
  SizeValues vars_;
  std::unordered_map<Expr, Value> compiled_;
  std::deque<Cache> caches_;
  int64_t epoch_ = 0;
};

/// Steps a group of axes through their range in row-major order. An axis that `sizes` gives a value
/// keeps it.
class Odometer {
 public:
  Odometer(Machine& machine, const std::vector<Var>& axes, const SizeValues& sizes)
      : machine_(machine) {
    for (const Var& axis : axes) {
      if (sizes.contains(axis)) continue;
      slots_.push_back(&machine.slot(axis));
      extents_.push_back(evaluate_shape({axis.extent()}, sizes).front());
    }
  }

  template <typename Visit>
  void run(const Visit& visit) {
    if (contains(extents_, 0)) return;
    for (bool has_more = true; has_more; has_more = advance()) {
      machine_.forget();
      visit();
    }
  }

  /// Makes the current position the last along the innermost axis.
  void end_row() { *slots_.back() = extents_.back(); }

 private:
  bool advance() {
    for (size_t axis = slots_.size(); axis-- > 0;) {
      if (++*slots_[axis] < extents_[axis]) return true;
      *slots_[axis] = 0;
    }
    return false;
  }

  Machine& machine_;
  std::vector<int64_t*> slots_;
  std::vector<int64_t> extents_;
};

const Machine::Value& position_of(Machine& machine, const std::vector<Var>& axes,
                                  const Array& array) {
  return machine.compile(Expr(ravel(as_indices(axes), array.shape())));
}

void run_reduction(const Reduce& reduce, Machine& machine, const SizeValues& sizes, Array& result) {
  Odometer elements(machine, reduce.axes, sizes);
  Odometer steps(machine, reduce.reduced, sizes);
  std::vector<Scalar> totals = reduce.reducer.identities;
  const auto stand_ins = map_each(totals, [&](const Scalar& total) {
    const Expr stand_in = load(Buffer("total", total.type(), {}), {});
    machine.bind(stand_in, total);
    return stand_in;
  });
  const auto updates = map_each(reduce.reducer.combine(stand_ins, reduce.values),
                                [&](const Expr& update) { return &machine.compile(update); });
  std::vector<Scalar> next = totals;
  const Machine::Value& position = position_of(machine, reduce.axes, result);
  Expr is_past_range = false;
  for (const Index& guard : range_of(reduce).guards) {
    if (extent_under(guard, reduce.reduced.back())) is_past_range = is_past_range || guard < 0;
  }
  const Machine::Value& has_left_range = machine.compile(is_past_range);
  elements.run([&] {
    std::ranges::copy(reduce.reducer.identities, totals.begin());
    steps.run([&] {
      if (has_left_range().is_true()) {
        steps.end_row();
        return;
      }
      for (size_t i = 0; i < next.size(); ++i) next[i] = (*updates[i])();
      std::ranges::copy(next, totals.begin());
    });
    result.set(position().integer(), totals[reduce.reducer.result]);
  });
}

void run_map(const Map& map, Machine& machine, const SizeValues& sizes, Array& result) {
  Odometer elements(machine, map.axes, sizes);
  const Machine::Value& value = machine.compile(map.value);
  const Machine::Value& position = position_of(machine, map.axes, result);
  elements.run([&] { result.set(position().integer(), value()); });
}

void run_scatter(const Scatter& scatter, Machine& machine, const SizeValues& sizes, Array& result) {
  run_map({scatter.axes, scatter.initial}, machine, sizes, result);
  std::vector<Var> loops = scatter.reduced;
  for (size_t i = 0; i < scatter.axes.size(); ++i) {
    if (scatter.is_free(i)) loops.push_back(scatter.axes[i]);
  }
  Odometer updates(machine, loops, sizes);
  Scalar element;
  const Expr stand_in = load(Buffer("element", result.type(), {}), {});
  machine.bind(stand_in, element);
  const Machine::Value& applies = machine.compile(scatter.condition);
  const Machine::Value& target = machine.compile(Expr(ravel(scatter.targets, result.shape())));
  const Machine::Value& updated = machine.compile(scatter.updated(stand_in));
  updates.run([&] {
    if (!applies().is_true()) return;
    const int64_t position = target().integer();
    element = result.at(position);
    result.set(position, updated());
  });
}

void run_sort(const Sort& sort, Machine& machine, const SizeValues& sizes, Array& result) {
  std::vector<Var> others = sort.axes;
  std::erase(others, sort.axes[sort.axis]);
  Odometer rows(machine, others, sizes);
  Odometer candidates(machine, {sort.candidate}, sizes);
  Odometer ranks(machine, {sort.axes[sort.axis]}, sizes);
  std::array<Scalar, 2> pair;
  const auto stand_ins = map_each(pair, [&](const Scalar& member) {
    const Expr stand_in = load(Buffer("key", sort.key.type(), {}), {});
    machine.bind(stand_in, member);
    return stand_in;
  });
  const Machine::Value& precedes = machine.compile(sort.precedes(stand_ins[0], stand_ins[1]));
  const Machine::Value& key = machine.compile(sort.key);
  const Machine::Value& position = position_of(machine, sort.axes, result);
  rows.run([&] {
    std::vector<Scalar> keys;
    candidates.run([&] { keys.push_back(key()); });
    std::vector<int64_t> order(keys.size());
    std::iota(order.begin(), order.end(), 0);
    const auto comes_before = [&](int64_t a, int64_t b) {
      pair = {keys[a], keys[b]};
      machine.forget();
      return precedes().is_true();
    };
    std::ranges::sort(order, [&](int64_t a, int64_t b) {
      return a < b ? !comes_before(b, a) : comes_before(a, b);
    });
    order.resize(result.dims()[sort.axis], std::ssize(keys));
    auto next = order.begin();
    ranks.run([&] { result.set(position().integer(), Scalar::from_integer(DType::I64, *next++)); });
  });
}

Array allocate(const Stage& stage, const SizeValues& sizes) {
  return {stage.tensor.type(), evaluate_shape(stage.tensor.shape(), sizes)};
}

void run_recurrence(const Program& program, const Recurrence& recurrence, Arrays& values,
                    const SizeValues& sizes) {
  const std::vector<Stage> stages = closed_steps(program, recurrence);
  for (const Stage& stage : stages) values.emplace(stage.tensor, allocate(stage, sizes));
  const Scan& scan = *stages.back().as<Scan>();
  const int64_t count = values.at(stages.back().tensor).dims()[scan.step];
  for (int64_t i = 0; i < count; ++i) {
    for (const Stage& stage : stages) {
      SizeValues at_step = sizes;
      at_step.emplace(stage.axes()[scan.step], scan.sense == Order::Ascending ? i : count - 1 - i);
      interpret_slice(stage, values, at_step, values.at(stage.tensor));
    }
  }
}

SizeValues noted_sizes(const std::vector<Buffer>& tensors, const std::vector<Array>& arrays) {
  if (tensors.size() != arrays.size()) {
    refuse("{} inputs were given, but {} are expected", arrays.size(), tensors.size());
  }
  SizeValues sizes;
  for (size_t i = 0; i < tensors.size(); ++i) note_sizes(tensors[i], arrays[i], sizes);
  return sizes;
}

void check_input(const Buffer& tensor, const Array& array, const SizeValues& sizes) {
  if (tensor.type() == array.type() && tensor.shape().size() == array.dims().size() &&
      evaluate_shape(tensor.shape(), sizes) == array.dims()) {
    return;
  }
  refuse("input {} is {}, but {} is expected", quote(tensor.name()),
         describe_type(array.type(), array.shape()), describe_type(tensor.type(), tensor.shape()));
}

}  // namespace

void note_sizes(const Buffer& tensor, const Array& array, SizeValues& sizes) {
  const Shape& shape = tensor.shape();
  for (size_t axis = 0; axis < std::min(shape.size(), array.dims().size()); ++axis) {
    if (const auto size = shape[axis].as_var()) sizes.emplace(*size, array.dims()[axis]);
  }
}

SizeValues bind_sizes(const std::vector<Buffer>& tensors, const std::vector<Array>& arrays) {
  const SizeValues sizes = noted_sizes(tensors, arrays);
  for (size_t i = 0; i < tensors.size(); ++i) check_input(tensors[i], arrays[i], sizes);
  return sizes;
}

std::vector<int64_t> evaluate_shape(const Shape& shape, const SizeValues& sizes) {
  const Substitution values(sizes.begin(), sizes.end());
  return map_each(shape, [&](const Index& extent) {
    const Index value = substitute(extent, values);
    if (!value.is_constant()) refuse("no input gives the size {}", to_string(value));
    if (value.value() < 0) {
      refuse("the size {} comes out as {}; the inputs are too small", to_string(extent),
             value.value());
    }
    return value.value();
  });
}

void interpret_slice(const Stage& stage, const std::unordered_map<Buffer, Array>& values,
                     const SizeValues& sizes, Array& result) {
  Machine machine(values, sizes);
  match(
      stage.definition, [&](const Input&) { result = values.at(stage.tensor); },
      [&](const Constant& constant) { result = constant.data; },
      [&](const Map& map) { run_map(map, machine, sizes, result); },
      [&](const Reduce& reduce) { run_reduction(reduce, machine, sizes, result); },
      [&](const Scatter& scatter) { run_scatter(scatter, machine, sizes, result); },
      [&](const Scan& scan) {
        run_map({scan.axes, scan.values[scan.result]}, machine, sizes, result);
      },
      [&](const Sort& sort) { run_sort(sort, machine, sizes, result); },
      [](const Carry&) { internal_error("a carry is computed together with its scan"); });
}

Array interpret(const Stage& stage, const std::unordered_map<Buffer, Array>& values,
                const SizeValues& sizes) {
  Array result = stage.is_computed() ? allocate(stage, sizes) : Array(DType::Bool, {0});
  interpret_slice(stage, values, sizes, result);
  return result;
}

void interpret_stages(const Program& program, std::unordered_map<Buffer, Array>& values,
                      SizeValues& sizes, const std::function<void(const Var&)>& on_size) {
  std::unordered_map<size_t, const Recurrence*> recurrence_of;
  const std::vector<Recurrence> recurrences = find_recurrences(program);
  for (const Recurrence& recurrence : recurrences) {
    for (const size_t position : recurrence) recurrence_of.emplace(position, &recurrence);
  }
  for (size_t position = 0; position < program.stages.size(); ++position) {
    const Stage& stage = program.stages[position];
    if (const auto found = recurrence_of.find(position); found != recurrence_of.end()) {
      const bool is_first_result = stage.as<Scan>() != nullptr && !values.contains(stage.tensor);
      if (is_first_result) run_recurrence(program, *found->second, values, sizes);
      continue;
    }
    const Array result = interpret(stage, values, sizes);
    values.emplace(stage.tensor, result);
    if (!stage.defines_size) continue;
    sizes[*stage.defines_size] = result.at(0).integer();
    if (on_size) on_size(*stage.defines_size);
  }
}

std::vector<Array> interpret(const Program& program, const std::vector<Array>& inputs) {
  std::vector<Buffer> declared;
  for (const Stage& stage : program.stages) {
    if (stage.as<Input>() != nullptr) declared.push_back(stage.tensor);
  }
  SizeValues sizes = noted_sizes(declared, inputs);
  std::unordered_set<Var> awaited;
  for (const Stage& stage : program.stages) {
    if (stage.defines_size) awaited.insert(*stage.defines_size);
  }
  const auto check_known_inputs = [&] {
    const auto is_awaited = [&](const Var& size) { return awaited.contains(size); };
    for (size_t i = 0; i < inputs.size(); ++i) {
      if (std::ranges::any_of(data_dependent_sizes(declared[i].shape()), is_awaited)) continue;
      check_input(declared[i], inputs[i], sizes);
    }
  };
  check_known_inputs();
  std::unordered_map<Buffer, Array> values;
  for (size_t i = 0; i < inputs.size(); ++i) values.emplace(declared[i], inputs[i]);
  interpret_stages(program, values, sizes, [&](const Var& size) {
    awaited.erase(size);
    check_known_inputs();
  });
  for (const SizeCheck& check : program.checks) {
    const Stage holds{Buffer("holds", DType::Bool, {}), Map{{}, check.condition}};
    if (interpret(holds, {}, sizes).at(0).integer() == 0) refuse("{}", check.message);
  }
  return map_each(program.outputs, [&](const Buffer& output) { return values.at(output); });
}

}  // namespace tilewright
