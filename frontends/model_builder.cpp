#include "frontends/model_builder.h"

#include <algorithm>

#include "frontends/input_file.h"
#include "frontends/set_inputs.h"
#include "graph/drop_dead_stages.h"
#include "ir/error.h"
#include "ir/extents.h"
#include "ir/formula_size.h"
#include "te/ops/random.h"

namespace tilewright {
namespace {

bool is_small(const Shape& shape) {
  return is_static(shape) && element_count(shape).value() <= ModelBuilder::kMostElements;
}

std::vector<Substitution> all_points(const std::vector<Var>& axes) {
  const Shape shape = extents_of(axes);
  std::vector<Substitution> points(element_count(shape).value());
  for (size_t i = 0; i < points.size(); ++i) points[i] = bind_vars(axes, unravel(i, shape));
  return points;
}

/// A model that casts a size to i32 counts on it to fit.
Expr without_i32(const Expr& value) {
  if (value.type() != DType::I32) return value;
  const auto* operands = value.operands_of(Op::Cast);
  return cast(DType::I64, operands != nullptr ? operands->front() : value);
}

void check_length(const Expr& value) {
  constexpr int64_t kLongestFormula = 256;
  const auto* formula = value.as<IndexValue>();
  if (formula != nullptr && is_longer_than(formula->index, kLongestFormula)) {
    throw OverflowError("the formula of a size is too long");
  }
}

}  // namespace

Tensor ModelBuilder::add_input(const std::string& name, DType type, Shape shape,
                               const std::map<std::string, Array>& constants) {
  const auto value = constants.find(name);
  if (value == constants.end()) return GraphBuilder::add_input(name, type, std::move(shape));
  return add_node({name, "Constant"}, {input_as_constant(name, type, shape, value->second)})
      .front();
}

std::vector<Tensor> ModelBuilder::add_node(const Node& node, const std::vector<Tensor>& results) {
  return add_stages(node, collect(results));
}

std::vector<Tensor> ModelBuilder::add_stages(const Node& node, const Program& added) {
  std::vector<Tensor> handles = GraphBuilder::add_stages(node, added);
  for (const Stage& stage : added.stages) {
    const auto* map = stage.as<Map>();
    if (const auto* fill = map != nullptr ? map->value.as<Literal>() : nullptr)
      fills_.emplace(stage.tensor, fill->value);
    if (!stage.is_computed() || !stage.sizes().empty()) continue;
    unfolded_.emplace(stage.tensor, Unfolded{iteration_count(stage), stage.operands()});
  }
  if (std::ranges::any_of(added.outputs, can_hold_sizes)) {
    for (const Stage& stage : added.stages) {
      try {
        evaluate_on_symbols(stage);
      } catch (const OverflowError&) {
        continue;  // The stage is computed at run time instead, like any other.
      }
    }
  }
  return handles;
}

std::optional<Array> ModelBuilder::value_of(const Tensor& tensor) {
  std::optional<Array> value = GraphBuilder::value_of(tensor);
  if (value) count_folding(tensor.buffer());
  return value;
}

Tensor ModelBuilder::settled(const Tensor& tensor) {
  if (!symbolic_.contains(tensor.buffer())) return tensor;
  const Elements& elements = elements_.at(tensor.buffer());
  Array array(tensor.type(), constant_dims(tensor.shape()));
  for (int64_t i = 0; i < array.size(); ++i) {
    const auto* literal = elements[i].as<Literal>();
    if (literal == nullptr) return tensor;
    array.set(i, literal->value.cast(tensor.type()));
  }
  return add_constant(tensor.name(), std::move(array));
}

std::optional<Scalar> ModelBuilder::fill_of(const Tensor& tensor) const {
  const auto found = fills_.find(tensor.buffer());
  return found != fills_.end() ? std::optional(found->second) : std::nullopt;
}

bool ModelBuilder::can_hold_sizes(const Buffer& tensor) {
  const DType type = tensor.type();
  return (type == DType::I64 || type == DType::I32 || type == DType::Bool) &&
         is_small(tensor.shape());
}

std::optional<std::vector<Index>> ModelBuilder::indices_of(const Tensor& tensor) {
  if (!symbolic_.contains(tensor.buffer())) {
    const std::optional<Array> value = value_of(tensor);
    if (!value) return std::nullopt;
    const std::vector<int64_t> numbers = value->integers();
    return std::vector<Index>(numbers.begin(), numbers.end());
  }
  std::vector<Index> indices = map_each(elements_.at(tensor.buffer()), to_index);
  if (std::ranges::any_of(indices, &Index::has_loads)) return std::nullopt;
  return indices;
}

std::optional<std::vector<Expr>> ModelBuilder::values_of(const Tensor& tensor) {
  std::vector<Expr> values;
  if (const std::optional<Array> known = value_of(tensor)) {
    for (int64_t i = 0; i < known->size(); ++i) values.push_back(as_i64(known->at(i)));
    return values;
  }
  if (!is_small(tensor.shape())) return std::nullopt;
  const Elements* elements = elements_of(tensor.buffer());
  for (int64_t i = 0; i < element_count(tensor.shape()).value(); ++i) {
    const bool is_known = elements != nullptr && !to_index((*elements)[i]).has_loads();
    values.push_back(is_known ? (*elements)[i] : as_i64(tensor(unravel(i, tensor.shape()))));
  }
  return values;
}

Index ModelBuilder::decide(const Node& node, const std::string& name, const Expr& value,
                           int64_t estimated) {
  Index size = size_from(name, value, estimated);
  add_node(node, {compute(name, std::vector<Var>(), Expr(size))});
  return size;
}

Index ModelBuilder::shared_size(const Expr& identity, const std::function<Index()>& make) {
  if (!shared_sizes_.contains(identity)) shared_sizes_.emplace(identity, make());
  return shared_sizes_.at(identity);
}

std::optional<Expr> ModelBuilder::known_condition(const Tensor& flag) {
  const Elements* elements = elements_of(flag.buffer());
  if (elements == nullptr || !compares_sizes(elements->front())) return std::nullopt;
  return elements->front();
}

Expr ModelBuilder::condition_of(const Node& node, const Tensor& flag) {
  if (std::optional<Expr> known = known_condition(flag)) return *known;
  return decide(node, "holds", cast(DType::I64, flag(std::vector<Index>(flag.rank()))), 1) >= 1;
}

std::string ModelBuilder::dependence_of(const Tensor& tensor) const {
  constexpr size_t kMostShown = 4;
  std::vector<std::string> names = map_each(inputs_behind(tensor), quote);
  if (names.empty()) return "";
  if (names.size() > kMostShown) {
    names.resize(kMostShown);
    names.emplace_back("...");
  }
  return fmt::format(" (it comes from the input{} {})", names.size() > 1 ? "s" : "", join(names));
}

size_t ModelBuilder::begin_block(size_t region, size_t dominator) {
  ++epoch_;
  shared_sizes_.clear();
  return GraphBuilder::begin_block(region, dominator);
}

void ModelBuilder::roll_back(const Checkpoint& checkpoint) {
  ++epoch_;
  shared_sizes_.clear();
  abandoned_stages_ += 1 + this->checkpoint().stages - checkpoint.stages;
  GraphBuilder::roll_back(checkpoint);
  if (abandoned_stages_ <= kMostAbandonedStages) return;
  throw LimitError(fmt::format(
      "working out the shapes in the model's branches and loops takes more than {} operations, "
      "which is the limit; nest them less deeply, or fix sizes with --dim",
      kMostAbandonedStages));
}

Tensor ModelBuilder::random_key(uint64_t seed) {
  const auto word = [](const Index& value) { return cast(DType::U32, value); };
  const RandomState& state = random_state();
  const uint64_t stream = ++random_keys_ + (seed == 0 ? 0 : mix_hash(0, seed));
  Tensor key = ops::random_key({word(state.seed_low), word(state.seed_high)},
                               {word(state.calls), Scalar::from_bits(DType::U32, stream)});
  for (const Var& counter : loop_counters)
    key = ops::random_key({key(0), key(1)}, {word(counter), word(0)});
  return key;
}

Graph ModelBuilder::finish() && {
  Graph graph = std::move(*this).GraphBuilder::finish();
  drop_dead_stages(graph);
  return graph;
}

void ModelBuilder::count_folding(const Buffer& tensor) {
  for (std::vector<Buffer> folded = {tensor}; !folded.empty();) {
    const auto entry = unfolded_.extract(folded.back());
    folded.pop_back();
    if (entry.empty()) continue;
    folding_steps_ += entry.mapped().steps;
    append(folded, entry.mapped().operands);
  }
  if (folding_steps_ <= kMostFoldingSteps) return;
  refuse(
      "the model's shapes, axes and conditions take more than {} steps to compute from its "
      "constants; store their values instead",
      kMostFoldingSteps);
}

const ModelBuilder::Elements* ModelBuilder::elements_of(const Buffer& tensor) {
  if (const auto found = elements_.find(tensor); found != elements_.end()) return &found->second;
  const std::optional<Array> value =
      can_hold_sizes(tensor) ? value_of(Tensor(tensor)) : std::nullopt;
  if (!value) return nullptr;
  Elements& elements = elements_[tensor];
  for (int64_t i = 0; i < value->size(); ++i) elements.push_back(without_i32(value->at(i)));
  return &elements;
}

void ModelBuilder::evaluate_on_symbols(const Stage& stage) {
  const auto* reduction = stage.as<Reduce>();
  if (!stage.is_piecewise() || !can_hold_sizes(stage.tensor) ||
      !is_small(extents_of(stage.reduced_axes())) ||
      (reduction != nullptr && reduction->values.size() > 1)) {
    return;
  }
  const std::vector<Buffer> operands = stage.operands();
  const auto is_symbolic = [&](const Buffer& operand) { return symbolic_.contains(operand); };
  const auto is_known = [&](const Buffer& operand) { return elements_of(operand) != nullptr; };
  const bool has_symbols =
      std::ranges::any_of(operands, is_symbolic) || !Program{{stage}, {}}.sizes().empty();
  if (!has_symbols || !std::ranges::all_of(operands, is_known)) return;

  const Expr value = stage.values().front();
  Elements elements;
  for (const Substitution& point : all_points(stage.axes())) {
    if (reduction == nullptr) {
      elements.push_back(element_at(value, point));
      continue;
    }
    Expr total = without_i32(reduction->reducer.identities.front());
    for (Substitution step : all_points(reduction->reduced)) {
      step.insert(point.begin(), point.end());
      total = reduction->reducer.combine({total}, {element_at(value, step)}).front();
      check_length(total);
    }
    elements.push_back(total);
  }
  // Arithmetic that does not fold would only grow from stage to stage.
  constexpr int kDeepest = 16;
  if (std::ranges::any_of(elements, [](const Expr& e) { return e.node()->depth > kDeepest; }))
    return;
  elements_.emplace(stage.tensor, std::move(elements));
  symbolic_.insert(stage.tensor);
}

Expr ModelBuilder::element_at(const Expr& value, const Substitution& point) {
  Rewriter look_up([&](const Expr& part) {
    check_length(part);
    const auto* read = part.as<Load>();
    if (read == nullptr || !is_static(read->indices)) return without_i32(part);
    const Elements& elements = elements_.at(read->buffer);
    const int64_t position = ravel(read->indices, read->buffer.shape()).value();
    const bool is_inside = position >= 0 && position < std::ssize(elements);
    return is_inside ? elements[position] : without_i32(part);
  });
  return look_up(substitute(value, point));
}

}  // namespace tilewright
