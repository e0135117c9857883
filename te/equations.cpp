#include "te/equations.h"

#include <algorithm>
#include <map>
#include <unordered_map>

#include "ir/error.h"
#include "ir/extents.h"
#include "ir/large_stack.h"
#include "ir/printer.h"
#include "te/check_reads.h"
#include "te/provenance.h"
#include "te/recurrence.h"

namespace tilewright {
namespace {

/// A read of an unknown.
struct Use {
  size_t reader;
  size_t unknown;
  Load read;
};

Stage stage_of(const Buffer& tensor) { return {tensor, tensor.provenance()->definition}; }

Index unchecked(const Index& index) {
  const Require* check = check_in(index);
  return check != nullptr ? to_index(check->value) : index;
}

class Solver {
 public:
  explicit Solver(const std::vector<Equation>& equations) : equations_(equations) {
    for (const auto& [unknown, value] : equations) {
      unknowns_.push_back(unknown.buffer());
      oldest_ = std::min(oldest_, unknown.buffer().id());
    }
    for (size_t i = 0; i < equations.size(); ++i) {
      check(equations[i]);
      axes_.push_back(stage_of(equations[i].value.buffer()).axes());
      find_uses(i, equations[i].value.buffer());
    }
  }

  std::vector<Tensor> run() {
    std::map<size_t, Tensor> results;
    if (std::ranges::any_of(uses_, [](const Use& use) { return use.unknown >= use.reader; })) {
      choose_step();
      results = scan_states();
    }
    // With every step of the states at hand, the others need no scan.
    for (size_t i = 0; i < equations_.size(); ++i) {
      if (results.contains(i)) continue;
      results.emplace(i, rebuild(i, unknowns_[i].name(), [&](size_t unknown, const Load& read) {
                        return results.at(unknown)(read.indices);
                      }));
    }
    return map_each(results, [](const auto& entry) { return entry.second; });
  }

 private:
  using Reader = std::function<Expr(size_t unknown, const Load& read)>;

  static void check(const Equation& equation) {
    const auto& [unknown, value] = equation;
    const Provenance* provenance = value.buffer().provenance();
    if (provenance == nullptr || !stage_of(value.buffer()).is_piecewise())
      refuse("the value of {} must come from compute", quote(unknown.name()));
    if (value.type() == unknown.type() && value.shape() == unknown.shape()) return;
    refuse("{} is read as {}, but its value is {}; make them alike", quote(unknown.name()),
           describe_type(unknown.type(), unknown.shape()),
           describe_type(value.type(), value.shape()));
  }

  [[nodiscard]] std::optional<size_t> position_of(const Buffer& tensor) const {
    const auto found = std::ranges::find(unknowns_, tensor);
    return found != unknowns_.end() ? std::optional<size_t>(found - unknowns_.begin())
                                    : std::nullopt;
  }

  /// Returns whether `tensor` depends on an unknown.
  bool find_uses(size_t reader, const Buffer& tensor) {
    if (tensor.id() < oldest_ || tensor.provenance() == nullptr) return false;
    if (const auto found = depends_.find(tensor); found != depends_.end()) return found->second;
    bool depends = false;
    for (const Load& read : stage_of(tensor).reads()) {
      const std::optional<size_t> unknown = position_of(read.buffer);
      if (unknown) uses_.push_back({reader, *unknown, read});
      depends |= unknown || find_uses(reader, read.buffer);
    }
    return depends_[tensor] = depends;
  }

  /// How far along `axis` the read lies after its reader's position, if that is constant.
  [[nodiscard]] std::optional<int64_t> shift_of(const Use& use, size_t axis) const {
    if (axis >= use.read.indices.size() || axis >= axes_[use.reader].size()) return std::nullopt;
    const Index shift = unchecked(use.read.indices[axis]) - axes_[use.reader][axis];
    return shift.is_constant() ? std::optional(shift.value()) : std::nullopt;
  }

  void choose_step() {
    auto furthest = uses_.begin();  // The read that rules out the most promising axis.
    for (step_ = 0; step_ < static_cast<size_t>(kMaxRank); ++step_) {
      for (const int64_t sign : {-1, 1}) {
        const auto misfit = std::ranges::find_if(uses_, [&](const Use& use) {
          const std::optional<int64_t> shift = shift_of(use, step_);
          return !shift || *shift * sign < (use.unknown < use.reader ? 0 : 1);
        });
        sense_ = sign < 0 ? Order::Ascending : Order::Descending;
        if (misfit == uses_.end()) return;
        furthest = std::max(furthest, misfit);
      }
    }
    refuse(
        "{} is not known yet where {} reads it; a recurrence reads itself at constant distances "
        "along one axis, all before or all after its own position",
        to_string(load(furthest->read.buffer, map_each(furthest->read.indices, unchecked))),
        quote(unknowns_[furthest->reader].name()));
  }

  /// The value of an equation, with its reads of the unknowns replaced.
  Tensor rebuild(size_t equation, const std::string& name, const Reader& reader) {
    std::unordered_map<Buffer, Buffer> copies;
    return Tensor(
        copy_of(equations_[equation].value.buffer(), name, axes_[equation], reader, copies));
  }

  /// The stages of a step all have its axis in one place. So a reduction that lacks some of the
  /// `outer` axes gets them, with an extent of 1.
  Buffer copy_of(const Buffer& tensor, const std::string& name, const std::vector<Var>& outer,
                 const Reader& reader, std::unordered_map<Buffer, Buffer>& copies) {
    Stage stage = stage_of(tensor).with_loads([&](const Load& read) -> std::optional<Expr> {
      if (const std::optional<size_t> unknown = position_of(read.buffer))
        return reader(*unknown, read);
      const auto found = depends_.find(read.buffer);
      if (found == depends_.end() || !found->second) return std::nullopt;
      if (!copies.contains(read.buffer))
        copies.emplace(read.buffer,
                       copy_of(read.buffer, read.buffer.name(), outer, reader, copies));
      const std::vector<Var> own = stage_of(read.buffer).axes();
      const Substitution at = bind_vars(own, read.indices);
      const Buffer& copy = copies.at(read.buffer);
      return load(copy, map_each(stage_of(copy).axes(), [&](const Var& axis) {
                    return at.contains(axis) ? at.at(axis) : Index(0);
                  }));
    });
    if (auto* reduce = std::get_if<Reduce>(&stage.definition)) {
      std::vector<Var> axes = map_each(outer, [&](const Var& axis) {
        return contains(reduce->axes, axis) ? axis : Var(axis.name(), 1);
      });
      for (const Var& axis : reduce->axes) add_once(axes, axis);
      reduce->axes = std::move(axes);
    }
    return define(name, tensor.type(), extents_of(stage.axes()),
                  {stage.definition, false, tensor.provenance()->checks});
  }

  /// The states of a scan have one shape, which must hold each of them.
  [[nodiscard]] std::vector<Var> common_axes(const std::vector<size_t>& states) const {
    std::vector<Var> axes = axes_[states.front()];
    for (const Use& use : uses_) {
      for (const size_t equation : {use.reader, use.unknown}) {
        if (axes_[equation][step_].extent() == axes[step_].extent()) continue;
        refuse("{} has {} steps, but {} has {}; give them the same extent",
               quote(unknowns_[equation].name()), to_string(axes_[equation][step_].extent()),
               quote(unknowns_[states.front()].name()), to_string(axes[step_].extent()));
      }
    }
    for (const size_t state : states) {
      for (size_t i = axes.size(); i < axes_[state].size(); ++i) axes.push_back(axes_[state][i]);
    }
    for (const size_t state : states) {
      for (size_t i = 0; i < axes.size(); ++i) {
        const Index own = i < axes_[state].size() ? axes_[state][i].extent() : 1;
        axes[i] = Var(axes[i].name(), max(axes[i].extent(), own));
      }
    }
    return axes;
  }

  /// The unknowns that are read at other steps, by their equations.
  std::map<size_t, Tensor> scan_states() {
    std::vector<size_t> states;
    for (const Use& use : uses_) {
      if (shift_of(use, step_) != 0) add_once(states, use.unknown);
    }
    std::ranges::sort(states);
    Scan scan{.axes = common_axes(states), .step = step_, .sense = sense_, .id = next_id()};
    const std::vector<Tensor> steps = one_step(states, scan);
    for (const size_t state : states) {
      std::vector<Index> at = as_indices(scan.axes);
      at.resize(steps[state].rank());
      Expr is_inside = true;
      for (size_t i = 0; i < at.size(); ++i)
        is_inside = is_inside && at[i] < steps[state].shape()[i];
      scan.values.push_back(select(is_inside, steps[state](at), constant(steps[state].type(), 0)));
    }
    const Shape shape = extents_of(scan.axes);
    const auto result = [&](size_t member) {
      const Buffer& unknown = unknowns_[states[member]];
      scan.result = member;
      return Tensor(define(unknown.name() + (shape == unknown.shape() ? "" : "_state"),
                           unknown.type(), shape, {scan}));
    };
    scan.free_axes = check_last_scan(collect({result(0)}));
    std::map<size_t, Tensor> results;
    for (size_t member = 0; member < states.size(); ++member) {
      const Buffer& unknown = unknowns_[states[member]];
      const std::vector<Var>& axes = axes_[states[member]];
      std::vector<Index> at = as_indices(axes);
      at.resize(shape.size());
      const Tensor state = result(member);
      results.emplace(states[member],
                      shape == unknown.shape() ? state : compute(unknown.name(), axes, state(at)));
    }
    return results;
  }

  /// The value of each equation in terms of the carries of `scan`.
  std::vector<Tensor> one_step(const std::vector<size_t>& states, const Scan& scan) {
    std::map<std::pair<size_t, int64_t>, Buffer> carries;
    const auto carry_of = [&](size_t unknown, int64_t distance) {
      const Buffer& tensor = unknowns_[unknown];
      const size_t state = std::ranges::find(states, unknown) - states.begin();
      const Carry carry{scan.axes, constant(tensor.type(), 0), scan.id, state, distance};
      const Buffer fresh =
          define(tensor.name() + "_previous", tensor.type(), extents_of(scan.axes), {carry});
      return carries.try_emplace({unknown, distance}, fresh).first->second;
    };
    std::vector<Tensor> steps;
    steps.reserve(equations_.size());
    for (size_t i = 0; i < equations_.size(); ++i) {
      steps.push_back(
          rebuild(i, unknowns_[i].name() + "_step", [&](size_t unknown, const Load& read) {
            const int64_t distance = std::abs(*shift_of({i, unknown, read}, step_));
            std::vector<Index> at = read.indices;
            at[step_] = axes_[i][step_];
            if (distance == 0) return steps[unknown](at);
            at.resize(scan.axes.size());
            const Expr element = load(carry_of(unknown, distance), at);
            const Require* check = check_in(read.indices[step_]);
            return check != nullptr ? require(check->condition, element, check->message) : element;
          }));
    }
    return steps;
  }

  const std::vector<Equation>& equations_;
  std::vector<Buffer> unknowns_;
  int64_t oldest_ = Interval::kInfinity;
  std::vector<std::vector<Var>> axes_;
  std::vector<Use> uses_;
  std::unordered_map<Buffer, bool> depends_;
  size_t step_ = 0;
  Order sense_ = Order::Ascending;
};

}  // namespace

std::vector<Tensor> solve_recurrence(const std::vector<Equation>& equations) {
  return run_on_large_stack([&] { return Solver(equations).run(); });
}

}  // namespace tilewright
