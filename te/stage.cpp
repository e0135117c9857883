#include "te/stage.h"

#include <algorithm>
#include <unordered_map>
#include <unordered_set>

#include "ir/error.h"
#include "ir/extents.h"
#include "ir/printer.h"
#include "te/ranges.h"
#include "te/short_axes.h"

namespace tilewright {
namespace {

int64_t operations_in(const Expr& value, bool is_reduced) {
  int64_t count = 0;
  for_each_expr(value, [&](const Expr& part) {
    const auto* operation = part.as<Operation>();
    if (operation == nullptr || part.type() == DType::Bool) return;
    if (operation->op == Op::Choose || operation->op == Op::Select) return;
    const Op op = operation->op;
    // A reduction widens each element once for many terms.
    if (is_reduced && op >= Op::Cast && op <= Op::WidenBytes) return;
    // The sum that takes a dot product counts its last addition.
    if (is_dot(op)) count += (8 / byte_size(element_types(op)[0])) - 2;
    count += op == Op::Fma ? 2 : 1;
  });
  return count;
}

}  // namespace

Expr Sort::precedes(const Expr& a, const Expr& b) const {
  const Expr& low = order == Order::Ascending ? a : b;
  const Expr& high = order == Order::Ascending ? b : a;
  return is_float(a.type()) ? low < high || (is_nan(high) && !is_nan(low)) : low < high;
}

bool Stage::is_computed() const { return as<Input>() == nullptr && as<Constant>() == nullptr; }

bool Stage::is_piecewise() const { return as<Map>() != nullptr || as<Reduce>() != nullptr; }

std::string_view Stage::describe_kind() const {
  return match(
      definition, [](const Input&) { return "an input"; },
      [](const Constant&) { return "a constant"; }, [](const Map&) { return "a map"; },
      [](const Reduce&) { return "a reduction"; }, [](const Scatter&) { return "a scatter"; },
      [](const Carry&) { return "the state of a scan"; }, [](const Scan&) { return "a scan"; },
      [](const Sort&) { return "a sort"; });
}

std::vector<Var> Stage::axes() const {
  using Axes = std::vector<Var>;
  return match(
      definition, [](const Input&) { return Axes{}; }, [](const Constant&) { return Axes{}; },
      [](const auto& computed) { return computed.axes; });
}

std::vector<Var> Stage::reduced_axes() const {
  if (const auto* scatter = as<Scatter>()) return scatter->reduced;
  if (const auto* sort = as<Sort>()) return {sort->candidate};
  const auto* reduce = as<Reduce>();
  return reduce != nullptr ? reduce->reduced : std::vector<Var>{};
}

std::vector<Expr> Stage::values() const {
  using Values = std::vector<Expr>;
  return match(
      definition, [](const Input&) { return Values{}; }, [](const Constant&) { return Values{}; },
      [](const Map& map) { return Values{map.value}; },
      [](const Reduce& reduce) { return reduce.values; },
      [](const Carry& carry) { return Values{carry.initial}; },
      [](const Scan& scan) { return scan.values; },
      [](const Sort& sort) { return Values{sort.key}; },
      [](const Scatter& scatter) {
        Values all{scatter.initial, scatter.condition, scatter.value};
        append(all, scatter.targets);
        return all;
      });
}

std::vector<Load> Stage::reads() const {
  std::vector<Load> all;
  for (const Expr& value : values()) {
    const auto earlier = std::ssize(all);  // One value lists each of its loads only once.
    for (Load& read : loads_in(value)) {
      if (!contains(std::span(all).first(earlier), read)) all.push_back(std::move(read));
    }
  }
  return all;
}

std::vector<Buffer> Stage::operands() const {
  std::vector<Buffer> all;
  for (const Load& read : reads()) add_once(all, read.buffer);
  return all;
}

std::vector<Var> Stage::sizes() const {
  std::vector<Var> found;
  const auto look_in = [&](const auto& value) {
    for (const Var& var : vars_in(value)) {
      if (var.is_size()) add_once(found, var);
    }
  };
  std::ranges::for_each(tensor.shape(), look_in);
  for (const Var& axis : reduced_axes()) look_in(axis.extent());
  std::ranges::for_each(values(), look_in);
  return found;
}

Stage Stage::with_axes(const std::function<Var(const Var&)>& change) const {
  Stage result = *this;
  match(
      result.definition, [](Input&) {}, [](Constant&) {},
      [&](auto& computed) {
        computed.axes = map_each(computed.axes, change);
        if constexpr (requires { computed.reduced; }) {
          computed.reduced = map_each(computed.reduced, change);
        }
        if constexpr (requires { computed.candidate; }) {
          computed.candidate = change(computed.candidate);
        }
      });
  return result;
}

Stage Stage::rewritten(Rewriter& rewriter) const {
  Stage result = *this;
  match(
      result.definition, [](Input&) {}, [](Constant&) {},
      [&](Map& map) { map.value = rewriter(map.value); },
      [&](Carry& carry) { carry.initial = rewriter(carry.initial); },
      [&](Scan& scan) {
        for (Expr& value : scan.values) value = rewriter(value);
      },
      [&](Sort& sort) { sort.key = rewriter(sort.key); },
      [&](Reduce& reduce) {
        for (Expr& value : reduce.values) value = rewriter(value);
      },
      [&](Scatter& scatter) {
        for (Expr* part : {&scatter.initial, &scatter.condition, &scatter.value})
          *part = rewriter(*part);
        scatter.targets = rewriter(scatter.targets);
      });
  return result;
}

Stage Stage::with_loads(const std::function<std::optional<Expr>(const Load&)>& rule) const {
  Rewriter rewriter([&](const Expr& part) {
    const auto* read = part.as<Load>();
    return read != nullptr ? rule(*read).value_or(part) : part;
  });
  return rewritten(rewriter);
}

Stage Stage::with_inlined(const Stage& producer) const {
  const auto* map = producer.as<Map>();
  ensure(map != nullptr, "only a map can be inlined");
  return with_loads([&](const Load& read) -> std::optional<Expr> {
    if (read.buffer != producer.tensor) return std::nullopt;
    return substitute(map->value, bind_vars(map->axes, read.indices));
  });
}

std::vector<Var> data_dependent_sizes(const Shape& shape) {
  std::vector<Var> found;
  for (const Index& extent : shape) {
    for (const Var& size : vars_in(extent)) {
      if (size.source() != nullptr) add_once(found, size);
    }
  }
  return found;
}

bool is_pointwise(const Load& read, const Stage& reader) {
  return read.buffer.shape() == reader.tensor.shape() && read.indices == as_indices(reader.axes());
}

int64_t operation_count(const Stage& stage) {
  int64_t count = stage.reduced_axes().empty() ? 0 : 1;
  for (const Expr& value : stage.values())
    count += operations_in(value, !stage.reduced_axes().empty());
  return count;
}

int math_function_count(const Stage& stage) {
  int count = 0;
  for (const Expr& value : stage.values()) {
    for_each_expr(value, [&](const Expr& part) {
      const auto* operation = part.as<Operation>();
      if (operation != nullptr && is_math_function(operation->op)) ++count;
    });
  }
  return count;
}

Shape loop_extents(const Stage& stage) {
  const auto* scatter = stage.as<Scatter>();
  std::vector<Var> loops = stage.reduced_axes();
  const std::vector<Var> axes = stage.axes();
  for (size_t i = 0; i < axes.size(); ++i) {
    if (const auto* sort = stage.as<Sort>(); sort != nullptr && i == sort->axis) continue;
    if (scatter == nullptr || scatter->is_free(i)) loops.push_back(axes[i]);
  }
  return extents_of(loops);
}

double iteration_count(const Stage& stage) {
  const auto* reduce = stage.as<Reduce>();
  if (reduce == nullptr) return estimated_count(loop_extents(stage));
  return point_count(reduce->axes) * estimated_length(*reduce);
}

size_t Program::position(const Buffer& tensor) const {
  const auto found = std::ranges::find(stages, tensor, &Stage::tensor);
  ensure(found != stages.end(), "a tensor from another program");
  return found - stages.begin();
}

std::vector<std::vector<size_t>> Program::readers() const {
  std::vector<std::vector<size_t>> readers(stages.size());
  std::unordered_map<Buffer, size_t> positions;
  for (size_t i = 0; i < stages.size(); ++i) {
    for (const Buffer& operand : stages[i].operands()) readers[positions.at(operand)].push_back(i);
    positions.emplace(stages[i].tensor, i);
  }
  return readers;
}

std::vector<Var> Program::sizes() const {
  std::vector<Var> found;
  for (const Stage& stage : stages) {
    for (const Var& size : stage.sizes()) add_once(found, size);
  }
  return found;
}

double Program::operation_count() const {
  double total = 0;
  for (const Stage& stage : stages) {
    double count = static_cast<double>(tilewright::operation_count(stage)) * iteration_count(stage);
    // The expression holds all the cases, of which each element evaluates one.
    if (stage.unrolled_axis)
      count /= static_cast<double>(stage.tensor.shape()[*stage.unrolled_axis].value());
    if (has_costly_cases(stage))
      count /= static_cast<double>(
          std::max<size_t>(cases_along(stage, selecting_axes(stage)).size(), 1));
    total += count;
  }
  return total;
}

Program without_dead_stages(Program program) {
  std::unordered_set<Buffer> live(program.outputs.begin(), program.outputs.end());
  std::unordered_map<Var, Buffer> sources;
  for (const Stage& stage : program.stages) {
    if (stage.defines_size) sources.emplace(*stage.defines_size, stage.tensor);
  }
  const auto keep_sources = [&](const std::vector<Var>& sizes) {
    for (const Var& size : sizes) {
      if (sources.contains(size)) live.insert(sources.at(size));
    }
  };
  for (const SizeCheck& check : program.checks) keep_sources(vars_in(check.condition));
  for (const Stage& stage : program.stages) {
    if (stage.as<Input>() != nullptr) keep_sources(stage.sizes());
  }
  for (size_t i = program.stages.size(); i-- > 0;) {
    if (!live.contains(program.stages[i].tensor)) continue;
    for (const Buffer& operand : program.stages[i].operands()) live.insert(operand);
    if (!sources.empty()) keep_sources(program.stages[i].sizes());
  }
  std::erase_if(program.stages, [&](const Stage& stage) {
    return stage.as<Input>() == nullptr && !live.contains(stage.tensor);
  });
  return program;
}

}  // namespace tilewright
