#include "graph/fold_constants.h"

#include <algorithm>
#include <optional>
#include <unordered_map>

#include "graph/patterns.h"
#include "te/contraction.h"
#include "te/interpreter.h"

namespace tilewright {
namespace {

using Values = std::unordered_map<Buffer, Array>;

/// Interpreting this many values takes about as long as compiling a kernel.
constexpr double kMostInterpreted = 1 << 17;

// In elements. A constant up to the first size is always stored; one between the two is stored if
// that saves work.
constexpr double kSmallConstant = 1 << 16;
constexpr double kHugeConstant = 1 << 24;

/// A stage with this many times the elements of its operands is a broadcast.
constexpr double kBroadcastGrowth = 16;

Stage with_literals(const Stage& stage, const Values& values) {
  return stage.with_loads([&](const Load& read) -> std::optional<Expr> {
    const auto found = values.find(read.buffer);
    if (found == values.end() || found->second.size() != 1) return std::nullopt;
    // An index that data decides must still be checked.
    if (std::ranges::any_of(read.indices, &Index::has_loads)) return std::nullopt;
    return found->second.at(0);
  });
}

bool is_decided(const Stage& stage, const Values& values) {
  if (stage.as<Carry>() != nullptr) return false;  // It also depends on its scan.
  const auto is_known = [&](const Buffer& operand) { return values.contains(operand); };
  return std::ranges::all_of(stage.operands(), is_known) && Program{{stage}, {}}.sizes().empty();
}

/// A contraction's operand is worth storing even as a broadcast, because it is then packed.
bool is_worth_storing(const Stage& stage, bool feeds_contraction) {
  const double elements = estimated_elements(stage.tensor);
  double sources = 0;
  for (const Buffer& operand : stage.operands()) sources += estimated_elements(operand);
  if (elements <= std::max(kSmallConstant, kBroadcastGrowth * sources)) return true;
  return elements <= kHugeConstant && (feeds_contraction || !only_moves_data(stage));
}

Array evaluate(const Stage& stage, const Values& values, const ConstantEvaluator& evaluate_large) {
  if (is_reshape(stage)) {
    return values.at(stage.operands().front()).reshaped(constant_dims(stage.tensor.shape()));
  }
  const double work = estimated_elements(stage.tensor) * reduction_length(stage);
  if (work <= kMostInterpreted || !evaluate_large) return interpret(stage, values);
  Program program{{}, {stage.tensor}};
  for (const Buffer& operand : stage.operands()) {
    program.stages.push_back({operand, Constant{values.at(operand)}});
  }
  program.stages.push_back(stage);
  return evaluate_large(program).at(0);
}

}  // namespace

void fold_constants(Graph& graph, const PassOptions& options) {
  Program program = without_dead_stages(std::move(graph.program));
  const std::vector<std::vector<size_t>> readers = program.readers();
  const auto contracts = [&](size_t reader) { return is_contraction(program.stages[reader]); };
  Values values;
  for (size_t i = 0; i < program.stages.size(); ++i) {
    Stage& stage = program.stages[i];
    stage = with_literals(stage, values);
    // The runtime takes a size from a kernel, even if that only stores a literal.
    if (stage.is_computed() && !stage.defines_size && is_decided(stage, values) &&
        is_worth_storing(stage, std::ranges::any_of(readers[i], contracts))) {
      stage.definition = Constant{evaluate(stage, values, options.evaluate_large)};
    }
    if (const auto* constant = stage.as<Constant>()) values.emplace(stage.tensor, constant->data);
  }
  graph.program = without_dead_stages(std::move(program));
}

}  // namespace tilewright
