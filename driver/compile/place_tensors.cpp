#include "driver/compile/place_tensors.h"

#include <unordered_map>

#include "graph/memory_plan.h"
#include "runtime/model.h"

namespace tilewright {
namespace {

static_assert(kArenaAlignment == TW_ALIGNMENT);

/// Constants lie in the order of their first use, which is the order in which a run streams them.
class WeightPlacer {
 public:
  explicit WeightPlacer(Weights& weights) : weights_(weights) {}

  /// A constant is stored once for each layout that it is wanted in.
  size_t offset_of(const Stage& constant) {
    auto& copies = copies_[constant.tensor];
    for (const auto& [layout, offset] : copies) {
      if (layout == constant.layout) return offset;
    }
    copies.emplace_back(constant.layout,
                        weights_.add(constant.as<Constant>()->data, constant.layout));
    return copies.back().second;
  }

 private:
  Weights& weights_;
  std::unordered_map<Buffer, std::vector<std::pair<Layout, size_t>>> copies_;
};

std::unordered_map<Buffer, Place> place_ports(const Plan& plan) {
  std::unordered_map<Buffer, Place> places;
  size_t position = 0;
  for (const std::vector<Port>* ports : {&plan.inputs, &plan.outputs}) {
    for (const Port& port : *ports)
      places.emplace(port.tensor, Place{Place::Kind::Port, position++});
  }
  return places;
}

/// Adds to `places` each home of `phase` that is not there yet and is not a constant. A phase has a
/// memory plan of its own, because no tensor can lie above one whose size is still open.
void place_temporaries(const Views& views, const std::vector<std::vector<Stage>>& arguments,
                       size_t phase, std::unordered_map<Buffer, Place>& places,
                       CompiledModel& model) {
  std::vector<Buffer> tensors;
  std::vector<MemoryBlock> blocks;
  std::unordered_map<Buffer, size_t> block_of;
  for (size_t step = 0; step < arguments.size(); ++step) {
    for (const Stage& stage : arguments[step]) {
      const auto [home, offset] = views.site_of(stage.tensor);
      if (stage.as<Constant>() != nullptr || places.contains(home)) continue;
      const Index end = stored_bytes(stage.tensor, stage.layout) + offset;
      if (model.phase_of({end}) != phase) continue;
      const auto [block, is_new] = block_of.try_emplace(home, blocks.size());
      if (is_new) {
        tensors.push_back(home);
        blocks.push_back({end, step});
      }
      blocks[block->second].bytes = max(blocks[block->second].bytes, end);
      blocks[block->second].last_step = step;
    }
  }

  const MemoryPlan memory = plan_memory(blocks);
  const auto position_of = [&](size_t block) { return places.at(tensors[block]).position; };
  std::vector<Temporary>& temporaries = model.temporaries;
  for (const size_t block : memory.order) {
    places.emplace(tensors[block], Place{Place::Kind::Temporary, temporaries.size()});
    temporaries.push_back({blocks[block].bytes, map_each(memory.beneath[block], position_of)});
  }
}

}  // namespace

void place_tensors(const Plan& plan, const std::vector<std::vector<Stage>>& arguments,
                   CompiledModel& model) {
  std::unordered_map<Buffer, Place> places = place_ports(plan);
  size_t phase = 0;
  place_temporaries(plan.views, arguments, phase, places, model);
  for (const KernelCall& call : model.calls) {
    if (call.defines_size) place_temporaries(plan.views, arguments, ++phase, places, model);
  }
  WeightPlacer weights(model.weights);
  for (size_t step = 0; step < arguments.size(); ++step) {
    model.calls[step].buffers = map_each(arguments[step], [&](const Stage& stage) {
      if (stage.as<Constant>() != nullptr)
        return Place{Place::Kind::Weights, weights.offset_of(stage)};
      const auto [home, offset] = plan.views.site_of(stage.tensor);
      return Place{places.at(home).kind, places.at(home).position, offset};
    });
  }
}

}  // namespace tilewright
