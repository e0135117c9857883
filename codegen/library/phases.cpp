#include "codegen/library/phases.h"

#include <algorithm>
#include <set>

namespace tilewright {

Phases::Phases(const CompiledModel& model) : blocks_(model.control.blocks) {
  if (blocks_.empty()) blocks_.push_back({.end = model.calls.size(), .next = 1});
  size_t call = 0;
  for (size_t block = 0; block < blocks_.size(); ++block) {
    firsts_.push_back(phases_.size());
    phases_.push_back({block, std::nullopt, call, call});
    if (block > 0) phases_.back().dominator = last_of(blocks_[block].dominator);
    while (call < blocks_[block].end) {
      const std::optional<Var>& decided = model.calls[call].defines_size;
      phases_.back().end = ++call;
      if (decided) phases_.push_back({block, phases_.size() - 1, call, call, {*decided}});
    }
  }
  firsts_.push_back(phases_.size());

  phases_.front().new_sizes = model.control.lasting_sizes();
  for (const BasicBlock& block : std::span(blocks_).first(blocks_.size() - 1)) {
    for (const SizeUpdate& update : block.updates) {
      add_once(phases_[first_of(block.next)].new_sizes, update.size);
      if (block.otherwise > 0) add_once(phases_[first_of(block.otherwise)].new_sizes, update.size);
    }
  }
  for (size_t phase = 0; phase < phases_.size(); ++phase) {
    for (const Var& size : phases_[phase].new_sizes) renewals_[size].push_back(phase);
  }
}

size_t Phases::of_call(size_t call) const {
  return std::ranges::upper_bound(phases_, call, {}, &Phase::end) - phases_.begin();
}

size_t Phases::of_port(const CompiledModel& model, size_t port) const {
  std::set<size_t> arms;
  for (size_t call = 0; call < model.calls.size() && blocks_.size() > 1; ++call) {
    for (const Place& place : model.calls[call].buffers) {
      if (place.kind == Place::Kind::Port && place.position == port)
        arms.insert(arm_around(phases_[of_call(call)].block));
    }
  }
  const bool waits = arms.size() == 1 && *arms.begin() > 0;
  return earliest(model.port(port).shape(), waits ? first_of(*arms.begin()) : phases_.size() - 1);
}

size_t Phases::arm_around(size_t block) const {
  size_t region = 0;
  for (; blocks_[block].region > 0; block = blocks_[region].dominator)
    region = blocks_[block].region;
  const auto repeats = [&](const BasicBlock& each) {
    return each.region == region && each.next == region;
  };
  return std::ranges::any_of(blocks_, repeats) ? 0 : region;
}

size_t Phases::earliest(const std::vector<Index>& sizes, size_t user) const {
  size_t phase = first_of(blocks_[phases_[user].block].region);
  for (const Index& size : sizes) {
    for (const Var& var : vars_in(size)) {
      if (!renewals_.contains(var)) continue;
      for (const size_t renewal : renewals_.at(var)) {
        if (renewal <= user) phase = std::max(phase, renewal);
      }
    }
  }
  return phase;
}

}  // namespace tilewright
