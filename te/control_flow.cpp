#include "te/control_flow.h"

#include <algorithm>
#include "ir/error.h"
#include "ir/printer.h"

namespace tilewright {

size_t ControlFlow::block_at(size_t position) const {
  return std::ranges::upper_bound(blocks, position, {}, &BasicBlock::end) - blocks.begin();
}

std::vector<Buffer> ControlFlow::variables() const {
  std::vector<Buffer> found;
  for (const BasicBlock& block : blocks) {
    for (const Transfer& transfer : block.transfers) add_once(found, transfer.variable);
  }
  return found;
}

std::vector<Var> ControlFlow::lasting_sizes() const {
  std::vector<Var> sizes = state_sizes;
  if (random) append(sizes, std::vector{random->seed_low, random->seed_high, random->calls});
  return sizes;
}

std::vector<Var> ControlFlow::tested_sizes() const {
  std::vector<Var> sizes;
  for (const BasicBlock& block : blocks) append(sizes, vars_in(block.condition));
  return sizes;
}

std::string to_string(const ControlFlow& control) {
  std::string text;
  for (size_t i = 0; i < control.blocks.size(); ++i) {
    const BasicBlock& block = control.blocks[i];
    text += fmt::format("block {} of region {}, up to {}:\n", i, block.region, block.end);
    for (const Transfer& transfer : block.transfers) {
      const std::string rest = transfer.kept == 0 ? "" : "[" + to_string(transfer.kept) + "..]";
      text += fmt::format("  {}{} = {}\n", transfer.variable.name(), rest, transfer.value.name());
    }
    for (const auto& [size, value] : block.updates)
      text += fmt::format("  {} = {}\n", size.name(), to_string(value));
    text += fmt::format("  to {}", block.next);
    if (!block.condition.is(1))
      text += fmt::format(" if {}, else to {}", to_string(block.condition), block.otherwise);
    text += '\n';
  }
  return text;
}

Var updated_size(const std::string& name, int64_t estimated) {
  return Var::data_dependent_size(name, std::max<int64_t>(estimated, 0),
                                  load(Buffer(name, DType::I64, {}), {}).node());
}

bool compares_sizes(const Expr& condition) {
  if (const auto* test = condition.as<NonNegative>())
    return !test->index.has_loads() && !test->index.has_axes();
  const auto* operation = condition.as<Operation>();
  if (operation == nullptr) return condition.as<Literal>() != nullptr;
  const Op op = operation->op;
  return (op == Op::And || op == Op::Or || op == Op::Not) &&
         std::ranges::all_of(operation->operands, compares_sizes);
}

}  // namespace tilewright
