#include "graph/narrow/narrow_factors.h"

#include <map>

#include "graph/dataflow.h"
#include "graph/fold_constants.h"
#include "graph/patterns.h"
#include "te/contraction.h"

namespace tilewright {
namespace {

class Narrower {
 public:
  explicit Narrower(const Program& program) : program_(program), flow_(program) {}

  /// `stage` with narrow factors, after the stages that make them.
  std::vector<Stage> rewrite(Stage stage, DType type) {
    const std::vector<Expr> factors =
        map_each(analyze_contraction(stage).factors,
                 [&](const Expr& factor) { return cast(DType::F32, narrowed(factor, type)); });
    std::get<Reduce>(stage.definition).values = {factors[0] * factors[1]};
    added_.push_back(std::move(stage));
    return std::exchange(added_, {});
  }

 private:
  Expr narrowed(const Expr& value, DType type) {
    if (const auto* read = value.as<Load>())
      return load(narrowed(read->buffer, type), read->indices);
    if (const auto* sides = value.operands_of(Op::Select)) {
      return select(sides->front(), narrowed((*sides)[1], type), narrowed((*sides)[2], type));
    }
    const auto* source = value.operands_of(Op::Cast);
    return source != nullptr && source->front().type() == type ? source->front()
                                                               : cast(type, value);
  }

  /// The rounding moves up through padding and reshaping, so that the kernel before can store 16
  /// bits, and it cancels a conversion from them.
  Buffer narrowed(const Buffer& tensor, DType type) {
    if (const auto found = copies_.find({tensor.id(), type}); found != copies_.end()) {
      return found->second;
    }
    const Stage& stage = program_.stages[flow_.positions.at(tensor)];
    const auto* map = stage.as<Map>();
    const bool is_free =
        map != nullptr && (only_moves_data(stage) || map->value.operands_of(Op::Cast) != nullptr);
    const std::vector<Var> axes = is_free ? map->axes : make_axes(tensor.shape());
    const Expr value =
        is_free ? narrowed(map->value, type) : cast(type, load(tensor, as_indices(axes)));
    const auto* read = value.as<Load>();
    const bool is_at_hand = read != nullptr && is_pointwise(*read, stage);
    const Buffer copy =
        is_at_hand ? read->buffer : Buffer(tensor.name() + "_narrow", type, tensor.shape());
    if (!is_at_hand) added_.push_back({copy, Map{axes, value}});
    return copies_.emplace(std::pair(tensor.id(), type), copy).first->second;
  }

  const Program& program_;
  Dataflow flow_;
  std::map<std::pair<int64_t, DType>, Buffer> copies_;
  std::vector<Stage> added_;
};

std::optional<DType> declared_type(const Graph& graph, const Stage& stage) {
  const auto nodes = graph.origins.find(stage.tensor);
  if (nodes == graph.origins.end() || nodes->second.empty()) return std::nullopt;
  return graph.nodes[nodes->second.front()].factor_type;
}

/// Narrows each product of floats to the type that `type_for` gives it. Returns whether there was
/// any.
bool narrow_where(
    Graph& graph,
    const std::function<std::optional<DType>(const Stage&, const Contraction&)>& type_for) {
  Narrower narrower(graph.program);
  return replace_stages(graph, [&](const Stage& stage) {
    const Contraction sum = analyze_contraction(stage);
    const std::optional<DType> type =
        sum.sums_float_products() && sum.has_reuse ? type_for(stage, sum) : std::nullopt;
    return type ? narrower.rewrite(stage, *type) : std::vector<Stage>();
  });
}

}  // namespace

void narrow_factors(Graph& graph, const PassOptions& options) {
  if (!options.target.is_gpu()) return;
  narrow_where(graph,
               [&](const Stage& stage, const Contraction&) { return declared_type(graph, stage); });
}

void round_to_bf16(Graph& graph, const PassOptions& options) {
  const Target& target = options.target;
  if (!target.multiplies_bf16()) return;
  const bool has_changed =
      narrow_where(graph, [&](const Stage& stage, const Contraction& sum) -> std::optional<DType> {
        if (!options.bf16 && declared_type(graph, stage) != DType::BF16) return std::nullopt;
        // Weights that are widened from bytes would grow.
        const auto is_stored = [](const Expr& operand) {
          return operand.as<Load>() != nullptr || operand.operands_of(Op::Select) != nullptr;
        };
        if (sum.accumulator != DType::F32 || !std::ranges::all_of(sum.operands, is_stored))
          return std::nullopt;
        // Where only tiles are fast, a sum that cannot fill them is better left as it is.
        const auto fills_tiles = [](const Var& axis) {
          return estimate(axis.extent()) >= kAmxTiles.depth;
        };
        if (target.core.bf16_dot_operations > 2 &&
            std::ranges::none_of(stage.reduced_axes(), fills_tiles))
          return std::nullopt;
        return options.constraints.allow_new(stage.name() + "_dot") ? std::optional(DType::BF16)
                                                                    : std::nullopt;
      });
  if (has_changed) fold_constants(graph, options);
}

}  // namespace tilewright
