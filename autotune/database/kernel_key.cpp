#include "autotune/database/kernel_key.h"

#include <map>
#include <unordered_map>

#include "ir/error.h"
#include "ir/extents.h"
#include "ir/printer.h"

namespace tilewright {
namespace {

std::string spell_all(const std::vector<Expr>& values) {
  return join(map_each(values, to_exact_string));
}

std::string spell_state(size_t state) { return state == 0 ? "" : fmt::format(".{}", state); }

/// A reducer by what it does, since a user may give any name to one.
std::string spell(const Reducer& reducer) {
  const auto tuple = [&](const char* name) {
    Reducer::Tuple members;
    for (const Scalar& identity : reducer.identities) {
      members.push_back(
          load(Buffer(name + std::to_string(members.size()), identity.type(), {}), {}));
    }
    return members;
  };
  const Reducer::Tuple total = tuple("total");
  return fmt::format("{}; {}; {}",
                     spell_all({reducer.identities.begin(), reducer.identities.end()}),
                     spell_all(reducer.combine(total, tuple("next"))), reducer.result);
}

/// Replays steps on two kernels of one structure side by side, to learn which names correspond.
class Transfer {
 public:
  Transfer(const Program& from, const Program& to) : from_(from), to_(to) {
    for (const ScheduledStage& stage : to_.stages()) stage_names_.reserve(stage.name);
  }

  std::vector<Step> run(const std::vector<Step>& steps) {
    for (const Step& step : steps) {
      const Step renamed = rename(
          step, [&](const std::string& name) { return stage_name(name); },
          [&](const LoopName& name) { return loop_name(name); });
      from_.apply(step);
      to_.apply(renamed);
      // The stage has new axes now.
      if (const auto* cut = std::get_if<steps::RFactor>(&step)) loops_.erase(cut->loop.stage);
    }
    return to_.steps();
  }

 private:
  struct Loops {
    NameSupply supply;
    std::map<std::string, std::string> names;
  };

  [[nodiscard]] const ScheduledStage* counterpart(const std::string& name) const {
    const ScheduledStage* stage = from_.find(name);
    return stage != nullptr ? &to_.stages().at(stage - from_.stages().data()) : nullptr;
  }

  std::string stage_name(const std::string& name) {
    const ScheduledStage* stage = counterpart(name);
    return stage != nullptr ? stage->name : stage_names_.fresh(name);
  }

  std::string loop_name(const LoopName& name) {
    const ScheduledStage* stage = counterpart(name.stage);
    if (stage == nullptr) return name.loop;  // The step is about to be refused.
    const auto [entry, is_new] = loops_.try_emplace(name.stage);
    Loops& loops = entry->second;
    for (size_t i = 0; is_new && i < stage->axis_names.size(); ++i) {
      loops.supply.reserve(stage->axis_names[i]);
      loops.names[from_.find(name.stage)->axis_names[i]] = stage->axis_names[i];
    }
    if (!loops.names.contains(name.loop)) loops.names[name.loop] = loops.supply.fresh(name.loop);
    return loops.names[name.loop];
  }

  Schedule from_;
  Schedule to_;
  NameSupply stage_names_;
  std::map<std::string, Loops> loops_;
};

}  // namespace

/// Its variables are made in a fixed order, so its indices have the same normal form whatever the
/// original's.
Program anonymous(const Program& kernel) {
  Substitution vars;
  for (const Var& size : kernel.sizes()) {
    vars.emplace(size, Var::size(fmt::format("n{}", vars.size()), estimate(size)));
  }
  std::unordered_map<Buffer, Buffer> tensors;
  Program result;
  for (Stage stage : kernel.stages) {
    int count = 0;
    stage = stage.with_axes([&](const Var& axis) {
      Var fresh(fmt::format("a{}", count++), substitute(axis.extent(), vars));
      vars.insert_or_assign(axis, fresh);
      return fresh;
    });
    Rewriter rewriter = substituter(vars);
    const Buffer tensor(fmt::format("s{}", result.stages.size()), stage.tensor.type(),
                        rewriter(stage.tensor.shape()));
    tensors.emplace(std::exchange(stage.tensor, tensor), tensor);
    result.stages.push_back(stage.rewritten(rewriter).with_loads(
        [&](const Load& read) { return load(tensors.at(read.buffer), read.indices); }));
  }
  result.outputs =
      map_each(kernel.outputs, [&](const Buffer& output) { return tensors.at(output); });
  return result;
}

std::string kernel_key(const Program& kernel) {
  const Program program = anonymous(kernel);
  std::string key;
  for (const Var& size : program.sizes())
    key += fmt::format("{} ~ {}\n", size.name(), estimate(size));
  for (const Stage& stage : program.stages) {
    const Buffer& tensor = stage.tensor;
    key += fmt::format("{}: {} ({}) = ", stage.name(), describe_type(tensor.type(), tensor.shape()),
                       to_string(stage.layout, tensor.rank()));
    const Shape extents = extents_of(stage.reduced_axes());
    key += match(
        stage.definition, [](const Input&) { return std::string("input"); },
        [](const Constant&) { return std::string("constant"); },
        [](const Map& map) { return to_exact_string(map.value); },
        [&](const Reduce& reduce) {
          return fmt::format("reduce({}){}({})", spell(reduce.reducer), to_string(extents),
                             spell_all(reduce.values));
        },
        [](const Carry& carry) {
          return fmt::format("carry({}){}{}", to_exact_string(carry.initial),
                             spell_state(carry.state),
                             carry.distance > 1 ? fmt::format("[{}]", carry.distance) : "");
        },
        [](const Scan& scan) {
          return fmt::format("scan({}, {})({}){}", scan.step, static_cast<int>(scan.sense),
                             spell_all(scan.values), spell_state(scan.result));
        },
        [&](const Sort& sort) {
          return fmt::format("sort({}, {}){}({})", sort.axis, static_cast<int>(sort.order),
                             to_string(extents), to_exact_string(sort.key));
        },
        [&](const Scatter& scatter) {
          return fmt::format("scatter({}){}({})",
                             scatter.combine ? to_string(*scatter.combine) : "", to_string(extents),
                             spell_all(stage.values()));
        });
    key += "\n";
  }
  return key + join(map_each(program.outputs, [](const Buffer& output) { return output.name(); }));
}

std::string stage_key(const Stage& stage) {
  Program alone{map_each(stage.operands(), [](const Buffer& read) { return Stage{read, Input{}}; }),
                {stage.tensor}};
  alone.stages.push_back({stage.tensor, stage.definition});
  return kernel_key(alone);
}

std::vector<Step> to_portable_steps(const Program& kernel, const std::vector<Step>& steps) {
  return Transfer(kernel, anonymous(kernel)).run(steps);
}

std::vector<Step> from_portable_steps(const Program& kernel, const std::vector<Step>& steps) {
  return Transfer(anonymous(kernel), kernel).run(steps);
}

}  // namespace tilewright
