#include "frontends/onnx/flow_branches.h"

#include <algorithm>

#include "frontends/onnx/flow_call.h"

namespace tilewright::onnx {
namespace {

using Tensors = std::vector<Tensor>;

bool are_alike(const Value& a, const Value& b) {
  return a.index() == b.index() && tensors_in({a}).size() == tensors_in({b}).size();
}

Values convert_if(FlowCall& call) {
  const FileGraph& then_branch = call.graph("then_branch", 0);
  const FileGraph& else_branch = call.graph("else_branch", 0);
  const auto add_arm = [&](bool is_true) {
    return is_true ? call.run(then_branch, {}, "in 'then_branch'")
                   : call.run(else_branch, {}, "in 'else_branch'");
  };
  const Tensor flag = FlowCall::flag_of(call.operand(0), "the condition");
  const FlowCall::Host& host = call.host();
  if (host.condition) return add_arm(*host.condition);
  const Expr condition = call.builder().condition_of(host.origin, flag);
  if (condition.as<Literal>() != nullptr) return add_arm(condition.is(1));
  host.leave_undecided();
  const Branch branch{host.origin, condition, {"'then_branch'", {}}, {"'else_branch'", {}}};
  bool has_sequence = false;
  // Sequences of different lengths agree once they are in the form that may change at run time.
  for (const bool opens : {false, true}) {
    if (opens && !has_sequence) break;
    try {
      return add_branch_of_values(call.builder(), branch, [&](bool is_true) {
        const Values values = add_arm(is_true);
        has_sequence |= std::ranges::any_of(values, is_sequence);
        return map_each(values,
                        [&](const Value& each) { return opens ? call.opened(each) : each; });
      });
    } catch (const ArmsDiffer&) {
      continue;
    }
  }
  throw Diverges(flag, condition);
}

}  // namespace

Values add_branch_of_values(ModelBuilder& builder, Branch branch,
                            const std::function<Values(bool is_true)>& add_arm) {
  std::optional<Values> last;
  const int64_t first_id = next_id();
  const auto flattened = [&](bool is_true) {
    Values values = add_arm(is_true);
    if (!is_true && last && !std::ranges::equal(*last, values, are_alike)) throw ArmsDiffer();
    for (size_t i = 0; !is_true && last && i < values.size(); ++i) {
      if (auto* list = std::get_if<ops::Ragged>(&values[i]))
        list->shape = lasting_shape(*list, std::get<ops::Ragged>(last->at(i)), first_id);
    }
    last = values;
    return tensors_in(values);
  };
  branch.if_true.add = [&] { return flattened(true); };
  branch.if_false.add = [&] { return flattened(false); };
  const Tensors results = add_branch(builder, branch);
  return refilled(last.value(), results);
}

FlowConverters branch_converters() { return {{"If", convert_if}}; }

}  // namespace tilewright::onnx
