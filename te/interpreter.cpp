#include "te/interpreter.h"

#include <algorithm>
#include <array>
#include <deque>
#include <functional>
#include <unordered_set>

#include "ir/error.h"
#include "ir/printer.h"

namespace tilewright {
namespace {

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
      std::array<Scalar, 3> values;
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

/// Steps a group of axes through their range in row-major order.
class Odometer {
 public:
  Odometer(Machine& machine, const std::vector<Var>& axes, const SizeValues& sizes)
      : machine_(machine),
        slots_(map_each(axes, [&](const Var& axis) { return &machine.slot(axis); })),
        extents_(evaluate_shape(map_each(axes, [](const Var& a) { return a.extent(); }), sizes)) {}

  template <typename Visit>
  void run(const Visit& visit) {
    if (contains(extents_, 0)) return;
    for (bool has_more = true; has_more; has_more = advance()) {
      machine_.forget();
      visit();
    }
  }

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
  int64_t position = 0;
  elements.run([&] {
    std::ranges::copy(reduce.reducer.identities, totals.begin());
    steps.run([&] {
      for (size_t i = 0; i < next.size(); ++i) next[i] = (*updates[i])();
      std::ranges::copy(next, totals.begin());
    });
    result.set(position++, totals[reduce.reducer.result]);
  });
}

void run_map(const Map& map, Machine& machine, const SizeValues& sizes, Array& result) {
  Odometer elements(machine, map.axes, sizes);
  const Machine::Value& value = machine.compile(map.value);
  int64_t position = 0;
  elements.run([&] { result.set(position++, value()); });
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

SizeValues sizes_in(const std::vector<Buffer>& tensors, const std::vector<Array>& arrays) {
  if (tensors.size() != arrays.size()) {
    refuse("{} inputs were given, but {} are expected", arrays.size(), tensors.size());
  }
  SizeValues sizes;
  for (size_t i = 0; i < tensors.size(); ++i) {
    const Shape& shape = tensors[i].shape();
    for (size_t axis = 0; axis < std::min(shape.size(), arrays[i].dims().size()); ++axis) {
      if (const auto size = shape[axis].as_var()) sizes.emplace(*size, arrays[i].dims()[axis]);
    }
  }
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

SizeValues bind_sizes(const std::vector<Buffer>& tensors, const std::vector<Array>& arrays) {
  const SizeValues sizes = sizes_in(tensors, arrays);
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

Array interpret(const Stage& stage, const std::unordered_map<Buffer, Array>& values,
                const SizeValues& sizes) {
  Machine machine(values, sizes);
  const auto allocate = [&] {
    return Array(stage.tensor.type(), evaluate_shape(stage.tensor.shape(), sizes));
  };
  return match(
      stage.definition, [&](const Input&) { return values.at(stage.tensor); },
      [](const Constant& constant) { return constant.data; },
      [&](const Map& map) {
        Array result = allocate();
        run_map(map, machine, sizes, result);
        return result;
      },
      [&](const Scatter& scatter) {
        Array result = allocate();
        run_scatter(scatter, machine, sizes, result);
        return result;
      },
      [&](const Reduce& reduce) {
        Array result = allocate();
        run_reduction(reduce, machine, sizes, result);
        return result;
      });
}

std::vector<Array> interpret(const Program& program, const std::vector<Array>& inputs) {
  std::vector<Buffer> declared;
  for (const Stage& stage : program.stages) {
    if (stage.as<Input>() != nullptr) declared.push_back(stage.tensor);
  }
  SizeValues sizes = sizes_in(declared, inputs);
  std::unordered_set<Var> awaited;
  for (const Stage& stage : program.stages) {
    if (stage.decides) awaited.insert(*stage.decides);
  }
  const auto check_known_inputs = [&] {
    const auto is_awaited = [&](const Var& size) { return awaited.contains(size); };
    for (size_t i = 0; i < inputs.size(); ++i) {
      if (std::ranges::any_of(decided_sizes(declared[i].shape()), is_awaited)) continue;
      check_input(declared[i], inputs[i], sizes);
    }
  };
  check_known_inputs();
  std::unordered_map<Buffer, Array> values;
  for (size_t i = 0; i < inputs.size(); ++i) values.emplace(declared[i], inputs[i]);
  for (const Stage& stage : program.stages) {
    const Array result = interpret(stage, values, sizes);
    values.emplace(stage.tensor, result);
    if (!stage.decides) continue;
    sizes[*stage.decides] = result.at(0).integer();
    awaited.erase(*stage.decides);
    check_known_inputs();
  }
  return map_each(program.outputs, [&](const Buffer& output) { return values.at(output); });
}

}  // namespace tilewright
