#include "driver/compile/place_tensors.h"

#include <cstring>
#include <unordered_map>

#include "codegen/workers.h"
#include "graph/memory_plan.h"
#include "runtime/model.h"

namespace tilewright {
namespace {

static_assert(kArenaAlignment == TW_ALIGNMENT);

/// Constants lie in the order of their first use, which is the order in which a run streams them.
class WeightPacker {
 public:
  /// A constant is stored once for each layout that it is wanted in.
  size_t offset_of(const Stage& constant) {
    std::vector<size_t>& known = by_tensor_[constant.tensor];
    for (const size_t position : known) {
      if (entries_[position].stage->layout == constant.layout) return entries_[position].offset;
    }
    known.push_back(entries_.size());
    entries_.push_back({&constant, end_});
    end_ = round_up(checked_add(end_, stored_bytes(constant.tensor, constant.layout).value()),
                    TW_ALIGNMENT);
    return entries_.back().offset;
  }

  [[nodiscard]] Array pack_all() const {
    Array weights(DType::U8, {end_});
    for_each_in_parallel(entries_.size(), [&](size_t i) {
      const auto& [stage, offset] = entries_[i];
      const Array packed = pack(stage->as<Constant>()->data, stage->layout);
      std::memcpy(weights.data() + offset, packed.data(), packed.bytes());
    });
    return weights;
  }

 private:
  struct Entry {
    const Stage* stage;
    int64_t offset;
  };

  std::vector<Entry> entries_;
  std::unordered_map<Buffer, std::vector<size_t>> by_tensor_;
  int64_t end_ = 0;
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
  WeightPacker weights;
  for (size_t step = 0; step < arguments.size(); ++step) {
    model.calls[step].buffers = map_each(arguments[step], [&](const Stage& stage) {
      if (stage.as<Constant>() != nullptr)
        return Place{Place::Kind::Weights, weights.offset_of(stage)};
      const auto [home, offset] = plan.views.site_of(stage.tensor);
      return Place{places.at(home).kind, places.at(home).position, offset};
    });
  }
  model.weights = weights.pack_all();
}

}  // namespace tilewright
