// The `to_string` of te/stage.h.
#include <fmt/format.h>

#include "ir/extents.h"
#include "ir/printer.h"
#include "te/stage.h"

namespace tilewright {
namespace {

std::string declare_axes(const std::vector<Var>& axes) {
  const auto declare = [](const Var& axis) {
    return axis.name() + ": " + to_string(axis.extent());
  };
  return "[" + join(map_each(axes, declare)) + "]";
}

/// "(a, b)", and for a tuple the member that the stage holds, as in "(a, b).1".
std::string arguments(const Stage& stage, size_t member = 0) {
  const auto values = map_each(stage.values(), [](const Expr& value) { return to_string(value); });
  return fmt::format("({}){}", join(values), values.size() > 1 ? fmt::format(".{}", member) : "");
}

std::string statement_for(const Stage& stage, bool is_output) {
  const std::string type = describe_type(stage.tensor.type(), stage.tensor.shape());
  const std::string head = fmt::format("{} {}{} = ", is_output ? "output" : "let", stage.name(),
                                       declare_axes(stage.axes()));
  return match(
      stage.definition,
      [&](const Input&) { return fmt::format("input {}: {}", stage.name(), type); },
      [&](const Constant&) { return fmt::format("const {}: {}", stage.name(), type); },
      [&](const Map& map) { return head + to_string(map.value); },
      [&](const Reduce& reduce) {
        return head + reduce.reducer.name + declare_axes(reduce.reduced) +
               arguments(stage, reduce.reducer.result);
      },
      [&](const Carry& carry) {
        const std::string distance = carry.distance > 1 ? fmt::format("[{}]", carry.distance) : "";
        return head + "carry" + distance + arguments(stage);
      },
      [&](const Scan& scan) {
        return fmt::format("{}scan[{}{}]{}", head, scan.sense == Order::Ascending ? "" : "-",
                           scan.axes[scan.step].name(), arguments(stage, scan.result));
      },
      [&](const Sort& sort) {
        return fmt::format(
            "{}{}{}{} along {}", head, sort.order == Order::Ascending ? "ascending" : "descending",
            declare_axes({sort.candidate}), arguments(stage), sort.axes[sort.axis].name());
      },
      [&](const Scatter& scatter) {
        const Expr element = load(stage.tensor, scatter.targets);
        return fmt::format("{}{}; for {} if {}: {} = {}", head, to_string(scatter.initial),
                           declare_axes(scatter.reduced), to_string(scatter.condition),
                           to_string(element), to_string(scatter.updated(element)));
      });
}

}  // namespace

std::string to_string(const Program& program) {
  std::string text;
  for (const Stage& stage : program.stages) {
    text += statement_for(stage, program.is_output(stage.tensor));
    if (stage.defines_size) text += "  # the size " + stage.defines_size->name();
    if (!stage.layout.is_plain()) text += "  # " + describe(stage.layout, stage.tensor.rank());
    text += "\n";
  }
  return text;
}

}  // namespace tilewright
