#include "graph/keep_state.h"

#include <algorithm>

#include "ir/error.h"
#include "ir/growth.h"
#include "ir/printer.h"
#include "te/ops/operands.h"

namespace tilewright {
namespace {

bool is_state(const std::vector<StatePair>& pairs, size_t input) {
  return std::ranges::count(pairs, input, &StatePair::input) > 0;
}

std::string describe(const Port& port) {
  return quote(port.name) + ", " + describe_type(port.tensor.type(), port.tensor.shape());
}

class StateKeeper {
 public:
  StateKeeper(Graph& graph, const std::vector<StatePair>& pairs)
      : graph_(graph), own_(sizes_of_states_alone(graph, pairs)) {
    if (blocks().empty()) blocks().push_back({.end = graph.program.stages.size(), .next = 1});
    graph.control.state_sizes = own_;
    add_lasting(has_run_, 1);
  }

  void add(const Port& output, const Port& input) {
    const Buffer& state = input.tensor;
    const std::string misfit = fmt::format("the output {} cannot be the next value of the input {}",
                                           describe(output), describe(input));
    if (output.tensor.type() != state.type() || output.tensor.rank() != state.rank())
      refuse("{}; --state needs two of one type and rank", misfit);
    bool starts_empty = false;
    for (int axis = 0; axis < state.rank(); ++axis) {
      const Index& size = state.shape()[axis];
      const Index& next = output.tensor.shape()[axis];
      const std::optional<Var> symbol = size.as_var();
      if (symbol && contains(own_, *symbol)) {
        starts_empty = true;
        update(*symbol, next, misfit);
      } else {
        expect_equal(size, next, misfit);
        for (const Var& given : vars_in(size)) hold(given, input);
      }
    }
    blocks().back().transfers.push_back({state, output.tensor, true});
    if (!starts_empty) zeroed_.push_back(input);
  }

  /// Puts two blocks in front: the test, and the arm that makes the zeros.
  void add_first_call() {
    if (zeroed_.empty()) return;
    BasicBlock arm{.region = 1, .title = "the first call after a reset", .next = 2};
    std::vector<Stage> zeros;
    for (const auto& [name, state] : zeroed_) {
      const Buffer value(name + "_zeros", state.type(), state.shape());
      zeros.push_back({value, Map{make_axes(state.shape()), constant(state.type(), 0)}});
      graph_.origins[value] = {graph_.nodes.size()};
      graph_.nodes.push_back({name, "State"});
      arm.transfers.push_back({state, value});
    }
    arm.end = zeros.size();
    graph_.program.stages.insert(graph_.program.stages.begin(), zeros.begin(), zeros.end());
    for (BasicBlock& block : blocks()) {
      block.end += zeros.size();
      for (size_t* position : {&block.region, &block.otherwise}) *position += *position > 0 ? 2 : 0;
      block.dominator += 2;
      block.next += 2;
    }
    blocks().front().dominator = 0;
    const BasicBlock test{.condition = Index(has_run_) <= 0, .next = 1, .otherwise = 2};
    blocks().insert(blocks().begin(), {test, arm});
  }

 private:
  std::vector<BasicBlock>& blocks() { return graph_.control.blocks; }

  void add_lasting(const Var& size, const Index& next) {
    graph_.control.state_sizes.push_back(size);
    blocks().back().updates.push_back({size, next});
  }

  void expect_equal(const Index& size, const Index& next, const std::string& misfit) {
    const std::string message =
        fmt::format("{}: the size {} would become {}", misfit, to_string(size), to_string(next));
    if (ops::certainly_differ(size, next)) refuse("{}; pair it with another input", message);
    if (size != next) graph_.program.checks.push_back({equal(size, next), message});
  }

  void update(const Var& size, const Index& next, const std::string& misfit) {
    if (next == size) {
      refuse(
          "the state's size {} never changes, and no other input gives it; fix it with --dim {}=N",
          quote(size.name()), size.name());
    }
    std::vector<SizeUpdate>& updates = blocks().back().updates;
    const auto earlier = std::ranges::find(updates, size, &SizeUpdate::size);
    if (earlier == updates.end()) {
      updates.push_back({size, next});
    } else {
      expect_equal(earlier->value, next, misfit);
    }
  }

  /// A size that the calls give must stay as it is while a state has it.
  void hold(const Var& size, const Port& state) {
    if (contains(held_, size)) return;
    held_.push_back(size);
    const Var last = Var::size("last_" + size.name(), estimate(size));
    add_lasting(last, size);
    graph_.program.checks.push_back(
        {Index(has_run_) <= 0 || equal(Index(last), Index(size)),
         fmt::format("the size {} is not what it was in the last call, but the state {} has it; "
                     "reset the context first",
                     quote(size.name()), quote(state.name))});
  }

  Graph& graph_;
  std::vector<Var> own_;
  std::vector<Var> held_;
  Var has_run_ = Var::size("has_run", 1);
  std::vector<Port> zeroed_;
};

}  // namespace

std::vector<Var> sizes_of_states_alone(const Graph& graph, const std::vector<StatePair>& pairs) {
  Shape own;
  Shape given;
  for (size_t i = 0; i < graph.inputs.size(); ++i)
    append(is_state(pairs, i) ? own : given, graph.inputs[i].tensor.shape());
  std::vector<Var> sizes = sizes_in(own);
  std::erase_if(sizes, [&](const Var& size) { return contains(given, Index(size)); });
  return sizes;
}

void keep_state(Graph& graph, const std::vector<StatePair>& pairs) {
  if (pairs.empty()) return;
  StateKeeper keeper(graph, pairs);
  for (const StatePair& pair : pairs)
    keeper.add(graph.outputs[pair.output], graph.inputs[pair.input]);
  keeper.add_first_call();

  const std::vector<Port> inputs = std::exchange(graph.inputs, {});
  for (size_t i = 0; i < inputs.size(); ++i) {
    if (!is_state(pairs, i)) graph.inputs.push_back(inputs[i]);
  }
  const std::vector<Port> outputs = std::exchange(graph.outputs, {});
  for (size_t i = 0; i < outputs.size(); ++i) {
    const auto pair = std::ranges::find(pairs, i, &StatePair::output);
    if (pair == pairs.end() || pair->is_returned) graph.outputs.push_back(outputs[i]);
  }
  graph.program.outputs = map_each(graph.outputs, std::mem_fn(&Port::tensor));
}

}  // namespace tilewright
