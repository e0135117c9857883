#include "frontends/onnx/flow_call.h"

#include "frontends/onnx/nesting.h"
#include "ir/printer.h"
#include "te/ops/operands.h"

namespace tilewright::onnx {
namespace {

const Tensor& one_element(const Value& value, std::string_view role) {
  const Tensor& tensor = as_tensor(value, role);
  if (element_count(tensor.shape()) == 1) return tensor;
  refuse("{} must hold one element, not {}; give a scalar", role, ops::type_of(tensor));
}

}  // namespace

std::vector<std::optional<Tensor>> tensors_among(const Values& operands) {
  return map_each(operands, [](const Value& operand) {
    const auto* tensor = std::get_if<Tensor>(&operand);
    return tensor != nullptr ? std::optional(*tensor) : std::nullopt;
  });
}

FlowCall::FlowCall(Setting setting, const FileNode& node, Values operands, ModelBuilder& builder,
                   Host host)
    : Call(std::move(setting), node, tensors_among(operands), builder),
      flow_node_(node),
      operands_(std::move(operands)),
      host_(std::move(host)) {}

Value FlowCall::operand(size_t position) {
  optional_input(position);  // Counts it as seen.
  return position < operands_.size() ? operands_[position] : Omitted();
}

Values FlowCall::operands_from(size_t first) {
  Values values;
  for (size_t i = first; i < operands_.size(); ++i) values.push_back(operand(i));
  return values;
}

Tensor FlowCall::tensor(size_t position) {
  return as_tensor(operand(position), fmt::format("input {}", position));
}

std::optional<Sequence> FlowCall::known_sequence(size_t position) {
  const Value value = operand(position);
  if (std::holds_alternative<ops::Ragged>(value)) return std::nullopt;
  if (const auto* found = std::get_if<Sequence>(&value)) return *found;
  refuse("input {} must be a sequence, but is {}; make one with SequenceConstruct", position,
         describe(value));
}

const FileGraph& FlowCall::graph(const std::string& name, size_t input_count) {
  ignore(name);
  const auto found = flow_node_.attributes.find(name);
  if (found == flow_node_.attributes.end() || !std::holds_alternative<Subgraph>(found->second)) {
    refuse(
        "the attribute '{}' is missing or no graph, but this operator requires one; export the "
        "model again",
        name);
  }
  const FileGraph& subgraph = *std::get<Subgraph>(found->second);
  if (subgraph.inputs.size() != input_count) {
    refuse("'{}' has {} inputs, but gets {}; make the two agree", name, subgraph.inputs.size(),
           input_count);
  }
  return subgraph;
}

Values FlowCall::run(const FileGraph& graph, Values inputs, std::string_view context) const {
  Values results;
  try {
    results = host_.run(graph, std::move(inputs));
  } catch (const LimitError&) {
    throw;
  } catch (const UserError& error) {
    refuse("{}: {}", context, error.what());
  }
  if (any_unknown(results)) throw Blocked();
  return results;
}

ops::Ragged FlowCall::add(const ops::Ragged& list) const {
  const std::vector<Tensor> handles = add(std::vector{list.elements, list.views});
  return {handles[0], handles[1], list.shape};
}

Value FlowCall::opened(const Value& value) const {
  const auto* sequence = std::get_if<Sequence>(&value);
  return sequence != nullptr ? add(ops::ragged_of(sequence->type, *sequence->tensors)) : value;
}

Tensor FlowCall::flag_of(const Value& value, std::string_view role) {
  const Tensor& flag = one_element(value, role);
  ops::expect_type(flag, DType::Bool, role);
  return flag;
}

Tensor FlowCall::integer_of(const Value& value, std::string_view role) {
  const Tensor& integer = one_element(value, role);
  if (integer.type() == DType::I64 || integer.type() == DType::I32) return integer;
  refuse("{} must be i64 or i32, not {}; cast it", role, ops::type_of(integer));
}

std::optional<Index> FlowCall::index_of(const Value& value, std::string_view role) {
  const std::optional<std::vector<Index>> known = builder().indices_of(integer_of(value, role));
  return known ? std::optional(known->front()) : std::nullopt;
}

Expr FlowCall::integer_value(const Value& value, std::string_view role) {
  if (const std::optional<Index> index = index_of(value, role)) return *index;
  const Tensor integer = integer_of(value, role);
  return ops::within_reach(integer(ops::Point(integer.rank())));
}

int64_t FlowCall::number(const Index& size, std::string_view role) const {
  if (size.is_constant()) return size.value();
  host_.leave_undecided();
  refuse("{} must be known at compile time, but is {}; fix the sizes that it comes from with --dim",
         role, to_string(size));
}

const FlowConverters& flow_converters() {
  static const FlowConverters table = [] {
    FlowConverters all = branch_converters();
    all.merge(loop_converters());
    all.merge(scan_converters());
    all.merge(sequence_converters());
    return all;
  }();
  return table;
}

}  // namespace tilewright::onnx
