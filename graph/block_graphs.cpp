#include "graph/block_graphs.h"

#include <algorithm>
#include <set>

namespace tilewright {
namespace {

/// A mention of a tensor that must be stored when `block` ends.
struct HandedOn {
  Buffer* tensor;
  size_t block;
  /// Whether it is still there for later blocks to read.
  bool is_readable;
};

std::vector<HandedOn> handed_on(Graph& graph) {
  std::vector<BasicBlock>& blocks = graph.control.blocks;
  std::vector<HandedOn> found;
  found.reserve(graph.outputs.size());
  for (Port& output : graph.outputs) found.push_back({&output.tensor, blocks.size() - 1, true});
  for (size_t block = 0; block < blocks.size(); ++block) {
    for (Transfer& transfer : blocks[block].transfers) {
      found.push_back({&transfer.value, block, false});
      if (transfer.whole) found.push_back({&*transfer.whole, block, true});
    }
  }
  return found;
}

}  // namespace

class BlockGraphs::Cutter {
 public:
  explicit Cutter(BlockGraphs& result)
      : result_(result),
        graph_(result.shell_),
        stages_(graph_.program.stages),
        members_(graph_.control.blocks.size()) {
    for (size_t i = 0; i < stages_.size(); ++i) {
      const Stage& stage = stages_[i];
      const auto is_known = [&](const Buffer& each) -> bool {
        return is_constant_[positions_.at(each)];
      };
      positions_.emplace(stage.tensor, i);
      is_constant_.push_back(stage.as<Input>() == nullptr && !stage.defines_size &&
                             std::ranges::all_of(stage.operands(), is_known) &&
                             stage.sizes().empty());
    }
  }

  void run() {
    result_.blocks_.resize(members_.size());
    for (const auto& [tensor, block, is_readable] : handed_on(graph_)) {
      const std::optional<size_t> home = home_of(positions_.at(*tensor));
      const bool stays_home = home && region_of(*home) == region_of(block);
      result_.handed_on_.push_back(add_output(stays_home ? *home : block, *tensor));
      if (stays_home && is_readable) result_.shared_.emplace(*tensor, result_.handed_on_.back());
    }
    for (size_t i = 0; i < stages_.size(); ++i) {
      const std::optional<size_t> home = home_of(i);
      if (!home) continue;
      include(*home, i);
      if (stages_[i].defines_size) share(i);
    }
    for (size_t block = 0; block < members_.size(); ++block) {
      for (const size_t member : members_[block]) {
        if (home_of(member).value_or(block) != block) share(member);
      }
    }
    for (size_t block = 0; block < members_.size(); ++block) fill(block);
    for (Approximation& approximation : std::exchange(graph_.approximations, {})) {
      const auto stage = positions_.find(approximation.exact.back().tensor);
      if (stage == positions_.end()) continue;
      result_.blocks_[graph_.control.block_at(stage->second)].approximations.push_back(
          std::move(approximation));
    }
    std::erase_if(graph_.program.stages,
                  [](const Stage& stage) { return stage.as<Input>() == nullptr; });
    graph_.origins.clear();
  }

 private:
  /// The block that computes a stage. An input and a constant have none.
  [[nodiscard]] std::optional<size_t> home_of(size_t position) const {
    if (is_constant_[position] || !stages_[position].is_computed()) return std::nullopt;
    return graph_.control.block_at(position);
  }

  [[nodiscard]] size_t region_of(size_t block) const { return graph_.control.blocks[block].region; }

  [[nodiscard]] bool is_computed_in(size_t block, size_t position) const {
    return is_constant_[position] || home_of(position) == block;
  }

  void include(size_t block, size_t position) {
    for (std::vector<size_t> pending{position}; !pending.empty();) {
      const size_t next = pending.back();
      pending.pop_back();
      if (!members_[block].insert(next).second || !is_computed_in(block, next)) continue;
      for (const Buffer& operand : stages_[next].operands())
        pending.push_back(positions_.at(operand));
    }
  }

  Result add_output(size_t block, const Buffer& tensor) {
    include(block, positions_.at(tensor));
    Graph& graph = result_.blocks_[block];
    graph.outputs.push_back({tensor.name(), tensor});
    graph.program.outputs.push_back(tensor);
    return {block, graph.outputs.size() - 1};
  }

  void share(size_t position) {
    const Buffer& tensor = stages_[position].tensor;
    if (!result_.shared_.contains(tensor))
      result_.shared_.emplace(tensor, add_output(*home_of(position), tensor));
  }

  void fill(size_t block) {
    Graph& graph = result_.blocks_[block];
    std::unordered_map<Buffer, Buffer> copies;
    for (const size_t position : members_[block]) {
      const Stage& stage = stages_[position];
      const Buffer& tensor = stage.tensor;
      if (!is_computed_in(block, position)) {
        graph.program.stages.push_back({tensor, Input{}, stage.layout});
        graph.inputs.push_back({tensor.name(), tensor});
        continue;
      }
      graph.program.stages.push_back(stage);
      if (graph_.origins.contains(tensor)) graph.origins.emplace(tensor, graph_.origins.at(tensor));
      if (is_constant_[position] && !taken_.insert(position).second)
        copies.emplace(tensor, Buffer(tensor.name(), tensor.type(), tensor.shape()));
    }
    replace_tensors(graph, copies);
  }

  BlockGraphs& result_;
  Graph& graph_;
  const std::vector<Stage>& stages_;
  std::unordered_map<Buffer, size_t> positions_;
  std::vector<bool> is_constant_;
  /// For each block, the positions of the stages that it computes or reads.
  std::vector<std::set<size_t>> members_;
  /// The constants that some block has already.
  std::unordered_set<size_t> taken_;
};

BlockGraphs::BlockGraphs(Graph graph) : shell_(std::move(graph)) {
  if (!shell_.control.blocks.empty()) Cutter(*this).run();
}

void BlockGraphs::for_each(const std::function<void(Graph&)>& change) {
  if (blocks_.empty()) change(shell_);
  for (Graph& block : blocks_) {
    block.nodes = std::move(shell_.nodes);
    change(block);
    shell_.nodes = std::exchange(block.nodes, {});
  }
}

Graph BlockGraphs::joined() const& { return BlockGraphs(*this).joined(); }

Graph BlockGraphs::joined() && {
  Graph graph = std::move(shell_);
  if (blocks_.empty()) return graph;
  const auto tensor_of = [&](const Result& result) {
    return blocks_[result.block].outputs[result.position].tensor;
  };
  auto result = handed_on_.begin();
  for (const HandedOn& each : handed_on(graph)) *each.tensor = tensor_of(*result++);
  graph.program.outputs = map_each(graph.outputs, [](const Port& port) { return port.tensor; });

  for (size_t i = 0; i < blocks_.size(); ++i) {
    Graph& block = blocks_[i];
    std::unordered_map<Buffer, Buffer> replaced;
    for (const auto& [name, input] : block.inputs) {
      const auto source = shared_.find(input);
      if (source != shared_.end() && tensor_of(source->second) != input)
        replaced.emplace(input, tensor_of(source->second));
    }
    replace_tensors(block, replaced);
    for (Stage& stage : block.program.stages) {
      if (stage.as<Input>() == nullptr) graph.program.stages.push_back(std::move(stage));
    }
    graph.control.blocks[i].end = graph.program.stages.size();
    graph.origins.merge(block.origins);
    append(graph.approximations, block.approximations);
  }
  return graph;
}

}  // namespace tilewright
