#include "graph/fold_constants.h"

#include <algorithm>
#include <optional>
#include <unordered_map>

#include "graph/dataflow.h"
#include "graph/patterns.h"
#include "ir/support.h"
#include "te/contraction.h"
#include "te/interpreter.h"
#include "te/quantization.h"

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

/// Whether `stage` is a map that turns many bytes into floats, or into the i32 of a product.
bool dequantizes(const Stage& stage) {
  const auto is_levels = [&](const Buffer& operand) {
    return is_byte(operand.type()) && estimated_elements(operand) > 1 &&
           estimated_elements(operand) == estimated_elements(stage.tensor);
  };
  const auto* map = stage.as<Map>();
  return map != nullptr && (is_float(stage.tensor.type()) || as_dequantization(map->value)) &&
         std::ranges::any_of(stage.operands(), is_levels);
}

/// The stages that dequantise constants, or then move or convert them, on their way to a reader
/// that runs at each call. They stay stages, so that the library holds the bytes.
std::vector<bool> find_kept_narrow(const Program& program, const Dataflow& flow) {
  std::vector<bool> is_known(program.stages.size());
  std::vector<bool> is_kept(program.stages.size());
  for (size_t i = 0; i < program.stages.size(); ++i) {
    const Stage& stage = program.stages[i];
    const auto sources =
        map_each(stage.operands(), [&](const Buffer& each) { return flow.positions.at(each); });
    is_known[i] = stage.as<Input>() == nullptr &&
                  std::ranges::all_of(sources, [&](size_t j) -> bool { return is_known[j]; });
    const bool passes_on =
        only_moves_data(stage) ||
        (stage.as<Map>() != nullptr && stage.as<Map>()->value.operands_of(Op::Cast) != nullptr);
    is_kept[i] = is_known[i] &&
                 (dequantizes(stage) || (passes_on && sources.size() == 1 && is_kept[sources[0]]));
  }
  for (size_t i = program.stages.size(); i-- > 0;) {
    const auto needs_value = [&](size_t reader) -> bool {
      return is_known[reader] && !is_kept[reader];
    };
    if (std::ranges::any_of(flow.readers[i], needs_value)) is_kept[i] = false;
  }
  return is_kept;
}

/// The type of 16 bits that a map's elements come from unchanged, if there is one.
std::optional<DType> narrow_origin(const Stage& stage,
                                   const std::unordered_map<Buffer, DType>& origins) {
  const auto* map = stage.as<Map>();
  if (map == nullptr || stage.tensor.type() != DType::F32) return std::nullopt;
  Expr value = map->value;
  if (const auto* sides = value.operands_of(Op::Select); sides != nullptr && sides->back().is(0))
    value = Expr((*sides)[1]);
  const auto* source = value.operands_of(Op::Cast);
  if (source != nullptr && is_half(source->front().type())) return source->front().type();
  const auto* read = value.as<Load>();
  if (read == nullptr || !origins.contains(read->buffer)) return std::nullopt;
  return origins.at(read->buffer);
}

}  // namespace

void fold_constants(Graph& graph, const PassOptions& options) {
  Program program = without_dead_stages(std::move(graph.program));
  const Dataflow flow(program);
  const auto contracts = [&](size_t reader) { return is_contraction(program.stages[reader]); };
  const std::vector<bool> is_kept =
      options.optimize ? find_kept_narrow(program, flow) : std::vector<bool>(program.stages.size());
  Values values;
  std::unordered_map<Buffer, DType> origins;
  for (size_t i = 0; i < program.stages.size(); ++i) {
    Stage& stage = program.stages[i];
    stage = with_literals(stage, values);
    // The runtime takes a size from a kernel, even if that only stores a literal.
    const bool has_own_place = stage.role == Role::Operand || stage.role == Role::AttentionPart;
    if (stage.is_computed() && !stage.defines_size && !is_kept[i] && !has_own_place &&
        is_decided(stage, values) &&
        is_worth_storing(stage, std::ranges::any_of(flow.readers[i], contracts))) {
      const std::vector<Buffer> operands = stage.operands();
      stage.definition =
          Constant{evaluate(stage, values, options.evaluate_large), narrow_origin(stage, origins)};
      for (const Buffer& operand : operands) {
        release_operand(program, flow, operand, i);
        values.at(operand) = program.stages[flow.positions.at(operand)].as<Constant>()->data;
      }
    }
    if (const auto* constant = stage.as<Constant>()) {
      values.emplace(stage.tensor, constant->data);
      if (constant->exact_in) origins.emplace(stage.tensor, *constant->exact_in);
    }
  }
  graph.program = without_dead_stages(std::move(program));
}

}  // namespace tilewright
