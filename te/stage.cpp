#include "te/stage.h"

#include <algorithm>
#include <unordered_map>
#include <unordered_set>

#include "ir/error.h"
#include "ir/extents.h"
#include "ir/printer.h"
#include "te/butterfly.h"

namespace tilewright {
namespace {

std::string declare_axes(const std::vector<Var>& axes) {
  const auto declare = [](const Var& axis) {
    return axis.name() + ": " + to_string(axis.extent());
  };
  return "[" + join(map_each(axes, declare)) + "]";
}

int64_t operations_in(const Expr& value) {
  int64_t count = 0;
  for_each_expr(value, [&](const Expr& part) {
    const auto* operation = part.as<Operation>();
    if (operation == nullptr || part.type() == DType::Bool) return;
    if (operation->op == Op::Choose || operation->op == Op::Select) return;
    count += operation->op == Op::Fma ? 2 : 1;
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
      [](const Scan& scan) { return Values{scan.value}; },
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
      [&](Scan& scan) { scan.value = rewriter(scan.value); },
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

std::vector<Var> decided_sizes(const Shape& shape) {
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

bool is_contraction(const Stage& stage) {
  const auto* reduce = stage.as<Reduce>();
  if (reduce == nullptr) return false;
  std::vector<Load> reads = stage.reads();
  std::erase_if(reads, [&](const Load& read) {
    return std::ranges::none_of(reduce->reduced, [&](const Var& axis) { return uses(read, axis); });
  });
  const auto is_reused = [&](const Load& read) {
    return std::ranges::any_of(
        reduce->axes, [&](const Var& axis) { return axis.extent() != 1 && !uses(read, axis); });
  };
  if (reads.size() < 2) return false;
  if (std::ranges::all_of(reads, is_reused)) return true;
  // A matrix times a vector reuses only the vector, which then depends on no output axis. A
  // weighted window looks alike, but its other operand slides along a reduced axis.
  const auto slides = [&](const Load& read) {
    return std::ranges::any_of(read.indices, [&](const Index& index) {
      const auto is_used = [&](const Var& axis) { return uses(index, axis); };
      return std::ranges::any_of(reduce->axes, is_used) &&
             std::ranges::any_of(reduce->reduced, is_used);
    });
  };
  return std::ranges::any_of(reads, is_reused) && std::ranges::none_of(reads, slides);
}

int64_t operation_count(const Stage& stage) {
  int64_t count = stage.reduced_axes().empty() ? 0 : 1;
  for (const Expr& value : stage.values()) count += operations_in(value);
  return count;
}

double iteration_count(const Stage& stage) {
  const auto* scatter = stage.as<Scatter>();
  std::vector<Var> loops = stage.reduced_axes();
  const std::vector<Var> axes = stage.axes();
  for (size_t i = 0; i < axes.size(); ++i) {
    if (const auto* sort = stage.as<Sort>(); sort != nullptr && i == sort->axis) continue;
    if (scatter == nullptr || scatter->is_free(i)) loops.push_back(axes[i]);
  }
  return point_count(loops);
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
    // A butterfly's expression holds all of its cases.
    if (const auto axis = butterfly_axis(stage))
      count /= static_cast<double>(stage.tensor.shape()[*axis].value());
    total += count;
  }
  return total;
}

Program without_dead_stages(Program program) {
  std::unordered_set<Buffer> live(program.outputs.begin(), program.outputs.end());
  std::unordered_map<Var, Buffer> deciders;
  for (const Stage& stage : program.stages) {
    if (stage.decides) deciders.emplace(*stage.decides, stage.tensor);
  }
  const auto keep_deciders = [&](const std::vector<Var>& sizes) {
    for (const Var& size : sizes) {
      if (deciders.contains(size)) live.insert(deciders.at(size));
    }
  };
  for (const SizeCheck& check : program.checks) keep_deciders(vars_in(check.condition));
  for (const Stage& stage : program.stages) {
    if (stage.as<Input>() != nullptr) keep_deciders(stage.sizes());
  }
  for (size_t i = program.stages.size(); i-- > 0;) {
    if (!live.contains(program.stages[i].tensor)) continue;
    for (const Buffer& operand : program.stages[i].operands()) live.insert(operand);
    if (!deciders.empty()) keep_deciders(program.stages[i].sizes());
  }
  std::erase_if(program.stages, [&](const Stage& stage) {
    return stage.as<Input>() == nullptr && !live.contains(stage.tensor);
  });
  return program;
}

std::string to_string(const Program& program) {
  std::string text;
  for (const Stage& stage : program.stages) {
    const std::string type = describe_type(stage.tensor.type(), stage.tensor.shape());
    const std::string head =
        fmt::format("{} {}{}", program.is_output(stage.tensor) ? "output" : "let", stage.name(),
                    declare_axes(stage.axes()));
    const std::string values =
        join(map_each(stage.values(), [](const Expr& value) { return to_string(value); }));
    text += match(
        stage.definition,
        [&](const Input&) { return fmt::format("input {}: {}\n", stage.name(), type); },
        [&](const Constant&) { return fmt::format("const {}: {}\n", stage.name(), type); },
        [&](const Map&) {
          const std::string note = stage.decides ? "  # the size " + stage.decides->name() : "";
          return fmt::format("{} = {}{}\n", head, values, note);
        },
        [&](const Reduce& reduce) {
          return fmt::format("{} = {}{}({})\n", head, reduce.reducer.name,
                             declare_axes(reduce.reduced), values);
        },
        [&](const Carry&) { return fmt::format("{} = carry({})\n", head, values); },
        [&](const Scan& scan) {
          return fmt::format("{} = scan[{}{}]({})\n", head,
                             scan.sense == Order::Ascending ? "" : "-", scan.axes[scan.step].name(),
                             values);
        },
        [&](const Sort& sort) {
          return fmt::format("{} = {}{}({}) along {}\n", head,
                             sort.order == Order::Ascending ? "ascending" : "descending",
                             declare_axes({sort.candidate}), values, sort.axes[sort.axis].name());
        },
        [&](const Scatter& scatter) {
          const Expr element = load(stage.tensor, scatter.targets);
          return fmt::format("{} = {}; for {} if {}: {} = {}\n", head, to_string(scatter.initial),
                             declare_axes(scatter.reduced), to_string(scatter.condition),
                             to_string(element), to_string(scatter.updated(element)));
        });
  }
  return text;
}

}  // namespace tilewright
