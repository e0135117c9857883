#include "graph/interpret_graph.h"

#include <algorithm>

#include "graph/block_graphs.h"
#include "ir/error.h"
#include "te/interpreter.h"

namespace tilewright {

GraphInterpreter::GraphInterpreter(Graph graph) : graph_(std::move(graph)) {
  if (graph_.control.blocks.empty()) return;
  BlockGraphs blocks(std::move(graph_));
  blocks.for_each([&](const Graph& block) { blocks_.push_back(block.program); });
  graph_ = std::move(blocks).joined();
  for (const Var& size : graph_.control.lasting_sizes()) sizes_.emplace(size, 0);
}

std::vector<Array> GraphInterpreter::run(const std::vector<Array>& inputs) {
  if (blocks_.empty()) return interpret(graph_.program, inputs);
  sizes_ = lasting_sizes();
  for (size_t i = 0; i < inputs.size(); ++i) {
    note_sizes(graph_.inputs.at(i).tensor, inputs[i], sizes_);
    values_.insert_or_assign(graph_.inputs[i].tensor, inputs[i]);
  }
  for (size_t position = 0; position < blocks_.size();) {
    run_block(position);
    position = end_block(graph_.control.blocks[position]);
  }
  return map_each(graph_.outputs, [&](const Port& output) { return values_.at(output.tensor); });
}

SizeValues GraphInterpreter::lasting_sizes() const {
  SizeValues sizes;
  for (const Var& size : graph_.control.lasting_sizes()) sizes.emplace(size, sizes_.at(size));
  return sizes;
}

void GraphInterpreter::run_block(size_t position) {
  std::vector<SizeCheck> checks = graph_.control.blocks[position].checks;
  if (position + 1 == blocks_.size()) append(checks, graph_.program.checks);
  for (const Stage& stage : blocks_[position].stages) {
    if (stage.defines_size) sizes_.erase(*stage.defines_size);
    if (stage.as<Input>() == nullptr) {
      values_.erase(stage.tensor);
    } else if (!values_.contains(stage.tensor)) {  // A variable that has stayed empty so far.
      const Buffer& empty = stage.tensor;
      values_.emplace(empty, Array(empty.type(), evaluate_shape(empty.shape(), sizes_)));
    }
  }
  const auto make_checks = [&] {
    std::erase_if(checks, [&](const SizeCheck& check) {
      const auto is_known = [&](const Var& size) { return sizes_.contains(size); };
      if (!std::ranges::all_of(vars_in(check.condition), is_known)) return false;
      if (!holds(check.condition)) throw UserError(check.message);
      return true;
    });
  };
  make_checks();
  interpret_stages(blocks_[position], values_, sizes_, [&](const Var&) { make_checks(); });
}

size_t GraphInterpreter::end_block(const BasicBlock& block) {
  const size_t next = holds(block.condition) ? block.next : block.otherwise;
  const auto values = map_each(block.transfers, [&](const auto& each) { return new_value(each); });
  const auto sizes = map_each(block.updates, [&](const SizeUpdate& update) {
    return evaluate_shape({update.value}, sizes_).front();
  });
  for (size_t i = 0; i < values.size(); ++i)
    values_.insert_or_assign(block.transfers[i].variable, values[i]);
  for (size_t i = 0; i < sizes.size(); ++i) sizes_[block.updates[i].size] = sizes[i];
  return next;
}

bool GraphInterpreter::holds(const Expr& condition) const {
  const Stage test{Buffer("holds", DType::Bool, {}), Map{{}, condition}};
  return interpret(test, {}, sizes_).at(0).is_true();
}

Array GraphInterpreter::new_value(const Transfer& transfer) const {
  const Array& value = values_.at(transfer.value);
  const int64_t kept = evaluate_shape({transfer.kept}, sizes_).front();
  if (kept == 0) return value;
  ensure(transfer.axis == 0, "only a plan appends along an inner axis");
  std::vector<int64_t> dims = value.dims();
  dims.front() += kept;
  Array joined(value.type(), dims);
  const size_t kept_bytes = joined.bytes() - value.bytes();
  std::copy_n(values_.at(transfer.variable).data(), kept_bytes, joined.data());
  std::copy_n(value.data(), value.bytes(), joined.data() + kept_bytes);
  return joined;
}

}  // namespace tilewright
