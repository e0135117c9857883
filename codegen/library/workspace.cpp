#include "codegen/library/workspace.h"

#include <algorithm>

namespace tilewright {

Workspace::Workspace(const CompiledModel& model, const Phases& phases, Formulas& formulas,
                     Measure measure)
    : model_(model),
      phases_(phases),
      formulas_(formulas),
      measure_(std::move(measure)),
      members_(phases.all().size()),
      ports_(members_.size()),
      temporaries_(model.temporaries.size()),
      ends_(temporaries_.size()),
      homes_(model.inputs.size() + model.outputs.size()) {
  for (size_t i = 0; i < temporaries_.size(); ++i)
    members_[model.temporaries[i].phase].push_back(i);
  for (size_t i = 0; i < homes_.size(); ++i) ports_[phases.of_port(model, i)].push_back(i);
}

Workspace::Part Workspace::add_phase() {
  const size_t position = parts_.size();
  const Phase& phase = phases_.all()[position];
  const Value floor = phase.dominator ? parts_[*phase.dominator].end : Value();
  Part part{.floor = floor, .scratch = floor};
  for (const size_t i : members_[position]) {
    temporaries_[i] = floor;
    for (const size_t lower : model_.temporaries[i].beneath)
      raise(temporaries_[i], ends_.at(lower));
    ends_[i] = formulas_.combine(TW_ADD, temporaries_[i], aligned(model_.temporaries[i].bytes));
    raise(part.scratch, ends_[i]);
  }
  Value scratch_bytes;
  for (size_t i = phase.begin; i < phase.end; ++i) {
    raise(scratch_bytes, aligned(model_.calls[i].shared_scratch_bytes));
    raise(part.thread_bytes, aligned(model_.calls[i].thread_scratch_bytes));
  }
  part.end = formulas_.combine(TW_ADD, part.scratch, scratch_bytes);
  for (const size_t port : ports_[position]) {
    if (port < model_.inputs.size() && !model_.target.is_gpu()) continue;
    homes_[port] = part.end;
    part.end = formulas_.combine(TW_ADD, part.end, aligned(model_.port(port).bytes()));
  }
  return parts_.emplace_back(part);
}

Workspace::Value Workspace::aligned(const Index& size) {
  return measure_(ceil_div(size, int{TW_ALIGNMENT}) * int{TW_ALIGNMENT});
}

int64_t workspace_bytes(const CompiledModel& model) {
  const Phases phases(model);
  Formulas constants({});
  Workspace workspace(model, phases, constants,
                      [&](const Index& size) { return constants.of(estimate(size)); });
  int64_t bytes = 0;
  for (size_t phase = 0; phase < phases.all().size(); ++phase) {
    const Workspace::Part part = workspace.add_phase();
    const int64_t for_threads = checked_mul(part.thread_bytes.number, model.target.threads);
    bytes = std::max(bytes, checked_add(part.end.number, for_threads));
  }
  for (const Buffer& variable : model.control.variables())
    bytes = checked_add(bytes, estimate(variable.bytes()));
  return bytes;
}

}  // namespace tilewright
