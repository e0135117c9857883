#include "graph/bound_integers.h"

#include <algorithm>

#include "graph/dataflow.h"
#include "ir/checked_index.h"
#include "ir/extents.h"
#include "ir/value_range.h"
#include "te/recurrence.h"

namespace tilewright {
namespace {

/// Larger constants are weights, whose range serves nothing.
constexpr int64_t kLargestScannedConstant = 1 << 16;

Interval range_of(const Stage& stage, ValueRanges& ranges) {
  if (const auto* map = stage.as<Map>()) return ranges(map->value);
  if (const auto* sort = stage.as<Sort>()) return hull(sort->candidate.extent().bounds(), {0, 0});
  if (const auto* constant = stage.as<Constant>();
      constant != nullptr && constant->data.size() <= kLargestScannedConstant) {
    Interval all{0, 0};
    for (int64_t i = 0; i < constant->data.size(); ++i)
      all = hull(all, ranges(constant->data.at(i)));
    return all;
  }
  const auto* reduce = stage.as<Reduce>();
  if (reduce == nullptr || reduce->values.size() != 1 ||
      !fold_alike(reduce->reducer, sum_reducer(stage.tensor.type())))
    return {};
  return ranges(reduce->values[0]) *
         Interval{0, element_count(extents_of(reduce->reduced)).bounds().high};
}

Expr without_decided_tests(const Expr& part, ValueRanges& ranges) {
  const auto* operation = part.as<Operation>();
  if (operation == nullptr || !is_integer(operation->operands[0].type())) return part;
  const auto& [op, operands] = *operation;
  if (is_comparison(op)) {
    const Interval outcome = ranges(part);
    return outcome.is_point() && !has_check(part) ? Expr(outcome.low == 1) : part;
  }
  if ((op != Op::Min && op != Op::Max) || operands[1].as<Literal>() == nullptr) return part;
  const Interval value = ranges(operands[0]);
  const Interval limit = ranges(operands[1]);
  const bool is_idle = op == Op::Min ? value.high <= limit.low : value.low >= limit.high;
  return is_idle && limit.is_point() ? operands[0] : part;
}

bool is_wide(const Expr& value) { return value.type() == DType::I32 || value.type() == DType::U32; }

/// The 16-bit type that holds every wide value of a map that has no floats and no lookups.
std::optional<DType> narrow_type_of(const Stage& stage, ValueRanges& ranges) {
  const auto* map = stage.as<Map>();
  if (map == nullptr || stage.role != Role::None || !stage.layout.is_plain()) return std::nullopt;
  std::optional<Interval> all;
  bool is_plain = true;
  for_each_expr(map->value, [&](const Expr& part) {
    const auto* operation = part.as<Operation>();
    is_plain &=
        !is_float(part.type()) && byte_size(part.type()) <= 4 && part.as<Require>() == nullptr &&
        (operation == nullptr || (operation->op <= Op::Cast && operation->op != Op::Popcount));
    if (is_wide(part)) all = hull(all.value_or(Interval{0, 0}), ranges(part));
  });
  for (const DType type : {DType::I16, DType::U16}) {
    if (is_plain && all && range_of_type(type).holds(*all)) return type;
  }
  return std::nullopt;
}

/// `value` with `type` for each of its wide values.
Expr narrowed(const Expr& value, DType type, std::unordered_map<Expr, Expr>& done) {
  if (const auto found = done.find(value); found != done.end()) return found->second;
  Expr result = is_wide(value) ? cast(type, value) : value;
  if (const auto* operation = value.as<Operation>()) {
    std::vector<Expr> operands =
        map_each(operation->operands, [&](const Expr& part) { return narrowed(part, type, done); });
    result = operation->op == Op::Cast ? cast(result.type(), operands[0])
                                       : operate(operation->op, std::move(operands));
  }
  return done.emplace(value, result).first->second;
}

class Narrower {
 public:
  Narrower(Graph& graph, ValueRanges& ranges) : graph_(graph), flow_(graph.program) {
    const std::vector<bool> is_in_scan = find_stages_in_scans(graph.program);
    for (size_t i = 0; i < is_in_scan.size(); ++i) {
      types_.push_back(narrow_type_of(graph.program.stages[i], ranges));
      if (is_in_scan[i]) types_.back().reset();
    }
  }

  void run(const PassOptions& options) {
    std::vector<Stage>& stages = graph_.program.stages;
    for (size_t i = stages.size(); i-- > 0;) {
      if (types_[i] &&
          (!pays(i) || options.choose({"integers", {"narrow"}, "wide", {&stages[i]}}) != "narrow"))
        types_[i].reset();
    }
    std::unordered_map<Buffer, Buffer> shrunk;
    for (size_t i = 0; i < stages.size(); ++i) {
      Stage& stage = stages[i];
      const auto is_shrunk = [&](const Buffer& operand) { return shrunk.contains(operand); };
      if (!shrunk.empty() && std::ranges::any_of(stage.operands(), is_shrunk)) {
        stage = stage.with_loads([&](const Load& read) {
          return is_shrunk(read.buffer)
                     ? std::optional(
                           cast(read.buffer.type(), load(shrunk.at(read.buffer), read.indices)))
                     : std::nullopt;
        });
      }
      if (!types_[i]) continue;
      Expr& value = std::get<Map>(stage.definition).value;
      std::unordered_map<Expr, Expr> done;
      value = narrowed(value, *types_[i], done);
      if (flow_.is_output[i]) value = cast(stage.tensor.type(), value);
      if (value.type() == stage.tensor.type()) continue;
      const Buffer narrow(stage.name(), value.type(), stage.tensor.shape());
      graph_.origins[narrow] = std::vector(graph_.origins[stage.tensor]);
      shrunk.emplace(std::exchange(stage.tensor, narrow), narrow);
    }
  }

 private:
  /// Widening the result again would cost what a short computation saves.
  [[nodiscard]] bool pays(size_t position) const {
    constexpr int64_t kLeastOperations = 6;
    const Stage& stage = graph_.program.stages[position];
    const std::vector<size_t>& readers = flow_.readers[position];
    if (byte_size(stage.tensor.type()) < 4 || operation_count(stage) >= kLeastOperations)
      return true;
    return !readers.empty() &&
           std::ranges::all_of(readers, [&](size_t reader) { return types_[reader].has_value(); });
  }

  Graph& graph_;
  Dataflow flow_;
  std::vector<std::optional<DType>> types_;
};

}  // namespace

void bound_integers(Graph& graph, const PassOptions& options) {
  ValueRanges ranges;
  Rewriter simplifier([&](const Expr& part) { return without_decided_tests(part, ranges); });
  for (Stage& stage : graph.program.stages) {
    const Stage simpler = stage.rewritten(simplifier);
    // An operand that is no longer read would be a dead stage.
    if (simpler.values() != stage.values() &&
        simpler.operands().size() == stage.operands().size() &&
        options.choose({"decided_tests", {"dropped"}, "kept", {&stage}}) == "dropped")
      stage = simpler;
    if (!is_integer(stage.tensor.type())) continue;
    // Lanes that are switched off, and reads that only fetch ahead, give 0.
    const Interval range = hull(range_of(stage, ranges), {0, 0});
    if (range.is_bounded() && range_of_type(stage.tensor.type()).holds(range))
      ranges.assume(stage.tensor, range);
  }
  if (!options.target.is_gpu() && graph.approximations.empty())
    Narrower(graph, ranges).run(options);
}

}  // namespace tilewright
