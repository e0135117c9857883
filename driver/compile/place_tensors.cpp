#include "driver/compile/place_tensors.h"

#include <algorithm>
#include <cstring>
#include <map>
#include <unordered_map>

#include "codegen/library/phases.h"
#include "graph/memory_plan.h"
#include "runtime/model.h"

namespace tilewright {
namespace {

static_assert(kArenaAlignment == TW_ALIGNMENT);

using Arguments = std::vector<std::vector<Stage>>;
using Places = std::unordered_map<Buffer, Place>;

/// Constants lie in the order of their first use, which is the order in which a run streams them.
class WeightPlacer {
 public:
  explicit WeightPlacer(Weights& weights) : weights_(weights) {}

  /// Equal constants, as the arms of a branch have them, are stored once for each layout.
  size_t offset_of(const Stage& constant) {
    const Array& data = constant.as<Constant>()->data;
    const std::string_view head(reinterpret_cast<const char*>(data.data()),
                                std::min(data.bytes(), kHeadBytes));
    std::vector<Copy>& copies = copies_[{data.type(), data.dims(), head}];
    for (const auto& [values, layout, offset] : copies) {
      if (layout == constant.layout && (values.data() == data.data() ||
                                        std::memcmp(values.data(), data.data(), data.bytes()) == 0))
        return offset;
    }
    copies.push_back({data, constant.layout, weights_.add(data, constant.layout)});
    return copies.back().offset;
  }

 private:
  static constexpr size_t kHeadBytes = 64;

  struct Copy {
    Array values;
    Layout layout;
    int64_t offset;
  };

  Weights& weights_;
  std::map<std::tuple<DType, std::vector<int64_t>, std::string_view>, std::vector<Copy>> copies_;
};

Places place_ports(const Plan& plan) {
  Places places;
  size_t position = 0;
  for (const std::vector<Port>* ports : {&plan.inputs, &plan.outputs}) {
    for (const Port& port : *ports)
      places.emplace(port.tensor, Place{Place::Kind::Port, position++});
  }
  return places;
}

/// For each home, the first call that touches it.
std::unordered_map<Buffer, size_t> first_calls(const Views& views, const Arguments& arguments) {
  std::unordered_map<Buffer, size_t> firsts;
  for (size_t call = 0; call < arguments.size(); ++call) {
    for (const Stage& stage : arguments[call])
      firsts.emplace(views.site_of(stage.tensor).home, call);
  }
  return firsts;
}

Index kept_bytes(const Transfer& transfer) {
  if (transfer.kept == 0) return 0;
  Shape kept = transfer.value.shape();
  kept[transfer.axis] = transfer.kept;
  return element_count(kept) * byte_size(transfer.value.type());
}

/// A kernel writes a new value straight into its variable.
void place_variables(const std::unordered_map<Buffer, size_t>& firsts, const Phases& phases,
                     Places& places, CompiledModel& model) {
  const std::vector<Buffer> variables = model.control.variables();
  for (size_t i = 0; i < variables.size(); ++i)
    places.emplace(variables[i], Place{Place::Kind::Variable, i});
  for (const BasicBlock& block : model.control.blocks) {
    for (const Transfer& transfer : block.transfers) {
      const size_t variable = places.at(transfer.variable).position;
      const Index kept = kept_bytes(transfer);
      const Index bytes = kept + transfer.value.bytes();
      const Index live = transfer.is_live ? transfer.variable.bytes() : 0;
      places.emplace(transfer.value, Place{Place::Kind::NewValue, variable, kept});
      if (transfer.whole) places.emplace(*transfer.whole, Place{Place::Kind::NewValue, variable});
      const size_t writer = model.control.block_at(firsts.at(transfer.value));
      const size_t phase = std::max(phases.first_of(writer),
                                    phases.earliest({bytes, kept, live}, phases.last_of(writer)));
      model.reservations.push_back({variable, phase, bytes, kept, live});
    }
  }
}

/// Adds to `places` each home that is not there yet and is not a constant. A phase has a memory
/// plan of its own, because no tensor can lie above one whose size is still open.
void place_temporaries(const Views& views, const Arguments& arguments, const Phases& phases,
                       Places& places, CompiledModel& model) {
  struct Arena {
    std::vector<Buffer> tensors;
    std::vector<MemoryBlock> blocks;
  };
  std::vector<Arena> arenas(phases.all().size());
  std::unordered_map<Buffer, std::pair<size_t, size_t>> seats;  // A phase, and a block there.
  for (size_t step = 0; step < arguments.size(); ++step) {
    for (const Stage& stage : arguments[step]) {
      const auto [home, offset] = views.site_of(stage.tensor);
      if (stage.as<Constant>() != nullptr || places.contains(home)) continue;
      const Index end = stored_bytes(stage.tensor, stage.layout) + offset;
      if (!seats.contains(home)) {
        const size_t phase = phases.earliest({end}, phases.of_call(step));
        seats.emplace(home, std::pair(phase, arenas[phase].blocks.size()));
        arenas[phase].tensors.push_back(home);
        arenas[phase].blocks.push_back({end, step});
      }
      MemoryBlock& block = arenas[seats.at(home).first].blocks[seats.at(home).second];
      block.bytes = max(block.bytes, end);
      block.last_step = step;
    }
  }

  std::vector<Temporary>& temporaries = model.temporaries;
  for (size_t phase = 0; phase < arenas.size(); ++phase) {
    const Arena& arena = arenas[phase];
    const MemoryPlan memory = plan_memory(arena.blocks);
    const auto position_of = [&](size_t block) { return places.at(arena.tensors[block]).position; };
    for (const size_t block : memory.order) {
      places.emplace(arena.tensors[block], Place{Place::Kind::Temporary, temporaries.size()});
      temporaries.push_back(
          {arena.blocks[block].bytes, phase, map_each(memory.beneath[block], position_of)});
    }
  }
}

}  // namespace

void place_tensors(const Plan& plan, const Arguments& arguments, CompiledModel& model) {
  const Phases phases(model);
  Places places = place_ports(plan);
  place_variables(first_calls(plan.views, arguments), phases, places, model);
  place_temporaries(plan.views, arguments, phases, places, model);
  WeightPlacer weights(model.weights);
  for (size_t step = 0; step < arguments.size(); ++step) {
    KernelCall& call = model.calls[step];
    call.tensors = map_each(arguments[step], [](const Stage& stage) { return stage.tensor; });
    call.buffers = map_each(arguments[step], [&](const Stage& stage) {
      if (stage.as<Constant>() != nullptr)
        return Place{Place::Kind::Weights, weights.offset_of(stage)};
      const auto [home, offset] = plan.views.site_of(stage.tensor);
      Place place = places.at(home);
      place.offset += offset;
      return place;
    });
  }
}

}  // namespace tilewright
