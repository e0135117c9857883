#include "graph/dataflow.h"
#include <algorithm>

namespace tilewright {

Dataflow::Dataflow(const Program& program)
    : readers(program.readers()), is_output(program.stages.size()) {
  for (size_t i = 0; i < program.stages.size(); ++i) positions.emplace(program.stages[i].tensor, i);
  for (const Buffer& output : program.outputs) is_output[positions.at(output)] = true;
  for (size_t i = 0; i < program.stages.size(); ++i) {
    if (program.stages[i].defines_size) is_output[i] = true;
  }
}

StageGroup Dataflow::results_of(const StageGroup& group) const {
  StageGroup results = group;
  std::erase_if(results, [&](size_t member) {
    const auto is_inside = [&](size_t reader) { return contains(group, reader); };
    return member != group.back() && !is_output[member] &&
           std::ranges::all_of(readers[member], is_inside);
  });
  return results;
}

void release_operand(Program& program, const Dataflow& flow, const Buffer& tensor, size_t reader) {
  const size_t position = flow.positions.at(tensor);
  auto* constant = std::get_if<Constant>(&program.stages[position].definition);
  if (constant != nullptr && !flow.is_output[position] &&
      flow.readers[position] == std::vector{reader})
    constant->data = Array(tensor.type(), {0});
}

}  // namespace tilewright
