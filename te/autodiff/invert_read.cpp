// Divisions are removed first, which leaves one linear equation for each axis. Each is then solved
// in one of two ways: its variables are the digits of a number, or they slide a window.
#include "te/autodiff/invert_read.h"

#include <algorithm>
#include <numeric>

#include "ir/prove.h"
#include "ir/support.h"

namespace tilewright::autodiff {
namespace {

/// Each phase of a strided window becomes a kernel.
constexpr int64_t kMostPhases = 16;
/// A symbolic divisor need not cancel, so splitting could go on for ever.
constexpr int kMostSplits = 32;

/// index == position, where the position lies in [0, extent).
struct Equation {
  Index index;
  Index position;
  Index extent;
};

struct Summand {
  Var var;
  Index factor;
};

/// The sum of its summands, whose factors are positive, and of a rest without unknowns.
struct Linear {
  std::vector<Summand> summands;
  Index rest;

  /// One more than the largest sum of the first `count` summands.
  [[nodiscard]] Index span(size_t count) const {
    Index total = 1;
    for (size_t i = 0; i < count; ++i) total += summands[i].factor * (summands[i].var.extent() - 1);
    return total;
  }
  [[nodiscard]] Index span() const { return span(summands.size()); }

  /// Whether no two values of the variables give the same sum.
  [[nodiscard]] bool has_digits() const {
    for (size_t i = 0; i < summands.size(); ++i) {
      if (!prove_at_most(span(i), summands[i].factor)) return false;
    }
    return true;
  }
};

/// The innermost quotient or remainder in `index` that divides an axis.
const atoms::Binary* find_division(const Index& index);

const atoms::Binary* find_division(const Atom& atom) {
  if (const auto* product = std::get_if<atoms::Product>(&atom->kind)) {
    for (const Atom& factor : product->factors) {
      if (const auto* found = find_division(factor)) return found;
    }
  }
  const auto* binary = std::get_if<atoms::Binary>(&atom->kind);
  if (binary == nullptr || binary->function > atoms::Function::Remainder) return nullptr;
  if (const auto* inner = find_division(binary->a)) return inner;
  return binary->a.has_axes() ? binary : nullptr;
}

const atoms::Binary* find_division(const Index& index) {
  for (const Term& term : index.terms()) {
    if (const auto* found = find_division(term.atom)) return found;
  }
  return nullptr;
}

/// One equation for each axis, but only one for a run of axes that a reshape made of one number.
std::vector<Equation> equations_of(const Load& read, const std::vector<Var>& element) {
  const auto of_axis = [&](size_t axis) {
    return Equation{read.indices[axis], element[axis], element[axis].extent()};
  };
  std::vector<Equation> equations;
  for (size_t axis = 0; axis < element.size(); ++axis) {
    Equation run = of_axis(axis);
    size_t last = axis;
    while (find_division(run.index) != nullptr && ++last < element.size()) {
      const Equation next = of_axis(last);
      run = {run.index * next.extent + next.index, run.position * next.extent + next.position,
             run.extent * next.extent};
    }
    if (last < element.size()) axis = last;
    equations.push_back(last < element.size() ? run : of_axis(axis));
  }
  return equations;
}

/// A partial solution. It forks where a window has several phases.
class Solver {
 public:
  Solver(const std::vector<Var>& domain, std::vector<Equation> equations)
      : equations_(std::move(equations)) {
    for (const Var& var : domain) {
      found_.point.emplace(var, var);
      if (var.extent() != 1) unknowns_.push_back(var);
    }
  }

  /// Turns each variable that is divided into its quotient and its remainder.
  bool remove_divisions() {
    for (int splits = 0; splits < kMostSplits; ++splits) {
      const auto divides = [](const Equation& e) { return find_division(e.index) != nullptr; };
      const auto equation = std::ranges::find_if(equations_, divides);
      if (equation == equations_.end()) return true;
      if (!split(atoms::Binary(*find_division(equation->index)))) return false;
    }
    return false;
  }

  /// Returns the ways to go on, or nothing if the equation cannot be solved.
  std::optional<std::vector<Solver>> solve(size_t number) && {
    const std::optional<Linear> linear = as_linear(number);
    if (!linear) return std::nullopt;
    if (!linear->has_digits()) return solve_window(*linear, equations_[number]);
    solve_digits(*linear, equations_[number]);
    return std::vector{std::move(*this)};
  }

  Readers finish() && {
    found_.reduced.insert(found_.reduced.begin(), unknowns_.begin(), unknowns_.end());
    return std::move(found_);
  }

 private:
  /// Writes `var` as `value`, which uses the new unknowns `parts`.
  void replace(const Var& var, const Index& value, const std::vector<Var>& parts = {}) {
    const Substitution binding = {{var, value}};
    Rewriter rewriter = substituter(binding);
    for (auto& [original, index] : found_.point) index = rewriter(index);
    for (Equation& equation : equations_) equation.index = rewriter(equation.index);
    found_.is_inside = rewriter(found_.is_inside);
    auto place = unknowns_.erase(std::ranges::find(unknowns_, var));
    for (const Var& part : parts) {
      if (part.extent() != 1) place = unknowns_.insert(place, part) + 1;
    }
  }

  void keep_inside(const Var& var, const Index& value) {
    found_.is_inside = found_.is_inside && value >= 0 && value < var.extent();
  }

  void add_axis(const Var& axis, const Index& place) {
    found_.axes.push_back(axis);
    found_.place.push_back(place);
  }

  void cover(const Expr& condition) { found_.covers = found_.covers && condition; }

  bool split(const atoms::Binary& division) {
    const Index& divisor = division.b;
    const int64_t shift = division.a.offset();
    const std::optional<Var> var = division.a.with_offset(0).as_var();
    if (!var || shift < 0 || divisor.has_axes() || !is_positive_divisor(divisor)) return false;
    const Index total = var->extent() + shift;
    const bool is_exact = floor_mod(total, divisor) == 0;
    const Var high(var->name() + "o",
                   is_exact ? floor_div(total, divisor) : ceil_div(total, divisor));
    const Var low(var->name() + "i", divisor);
    const Index value = divisor * high + low - shift;
    replace(*var, value, {high, low});
    keep_inside(*var, value);
    return true;
  }

  /// The equation's index, smallest factor first. Variables that count down are turned around.
  std::optional<Linear> as_linear(size_t number) {
    Linear linear;
    for (Var var : std::vector(unknowns_)) {
      const Index index = equations_[number].index;
      if (!uses(index, var)) continue;
      Index factor = substitute(index, {{var, 1}}) - substitute(index, {{var, 0}});
      if (factor.has_axes()) return std::nullopt;
      if (prove_at_most(factor, 0)) {
        const Var reversed(var.name(), var.extent());
        replace(var, var.extent() - 1 - reversed, {reversed});
        var = reversed;
        factor = -factor;
      }
      linear.summands.push_back({var, factor});
    }
    linear.rest = equations_[number].index;
    for (const auto& [var, factor] : linear.summands) linear.rest = linear.rest - factor * var;
    for (const Var& var : vars_in(linear.rest)) {
      if (!var.is_size() && !contains(found_.axes, var)) return std::nullopt;
    }
    std::ranges::sort(linear.summands, {}, [](const Summand& summand) {
      return std::pair(estimate(summand.factor), summand.var.id());
    });
    return linear;
  }

  /// Each variable becomes an axis, at the place that division by the factors gives.
  void solve_digits(const Linear& linear, const Equation& equation) {
    if (equation.extent == 1 && linear.summands.empty()) add_axis(Var("u", 1), 0);
    Index left = equation.position - substitute(linear.rest, bind_vars(found_.axes, found_.place));
    Index count = 1;
    for (const Summand& summand : linear.summands) count *= summand.var.extent();
    // With symbolic sizes, it may not be provable digit by digit that a reshape covers everything.
    const bool covers_all = linear.rest == 0 && count == equation.extent && count == linear.span();
    Expr is_covered = left >= 0;
    for (size_t i = linear.summands.size(); i-- > 0;) {
      const auto& [var, factor] = linear.summands[i];
      add_axis(var, floor_div(left, factor));
      is_covered = is_covered && factor >= 1 && found_.place.back() < var.extent();
      left = floor_mod(left, factor);
      std::erase(unknowns_, var);
    }
    if (!covers_all) cover(is_covered && left <= 0);
  }

  /// The longest variable slides, and follows from the position and the others, which are its taps.
  /// With a stride, the position's remainder decides which taps can reach it.
  [[nodiscard]] std::optional<std::vector<Solver>> solve_window(const Linear& linear,
                                                                const Equation& equation) const {
    std::vector<Summand> taps = linear.summands;
    const auto has_constant_factor = [](const Summand& tap) { return tap.factor.is_constant(); };
    if (linear.rest.has_axes() || !std::ranges::all_of(taps, has_constant_factor)) {
      return std::nullopt;
    }
    const auto longest = std::ranges::max_element(taps, {}, [](const Summand& summand) {
      return std::pair(estimate(summand.var.extent()), -summand.var.id());
    });
    const Summand slider = std::move(*longest);
    taps.erase(longest);
    const int64_t stride = slider.factor.value();
    if (stride > kMostPhases || (stride > 1 && taps.size() > 1)) return std::nullopt;

    const Index first = linear.rest.is_constant() ? max(linear.rest, 0) : linear.rest;
    const Index end = linear.rest + linear.span();
    const Index count =
        max((prove_at_most(end, equation.extent) ? end : equation.extent) - first, 0);
    const Index along = equation.position - first;
    std::vector<Solver> phases;
    for (int64_t phase = 0; phase < stride; ++phase) {
      const Var step(slider.var.name(), ceil_div(count - phase, stride));
      Solver next = *this;
      next.add_axis(step, floor_div(along, stride));
      next.cover(in_range(along, count) && equal(floor_mod(along, stride), Index(phase)));
      const Index offset = first - linear.rest + phase;
      if (step.extent() != 0 && next.slide(slider, taps, step, offset.value())) {
        phases.push_back(std::move(next));
      }
    }
    return phases;
  }

  /// Solves stride * slider + the taps == stride * step + offset. Returns false if no tap fits.
  bool slide(const Summand& slider, const std::vector<Summand>& taps, const Var& step,
             int64_t offset) {
    const int64_t stride = slider.factor.value();
    Index left = Index(step) * stride + offset;
    for (const auto& [tap, factor] : taps) {
      const int64_t period = stride / std::gcd(stride, factor.value());
      int64_t least = 0;
      while (least < period && floor_mod(Index(offset) - factor * least, stride) != 0) ++least;
      const Var kept(tap.name(), ceil_div(tap.extent() - least, period));
      if (least == period || kept.extent() == 0) return false;
      // Last tap first, so that the result is again a window that slides forward.
      const Index value = (kept.extent() - 1 - kept) * period + least;
      replace(tap, value);
      if (kept.extent() != 1) found_.reduced.push_back(kept);
      left = left - factor * value;
    }
    replace(slider.var, floor_div(left, stride));
    keep_inside(slider.var, floor_div(left, stride));
    return true;
  }

  std::vector<Equation> equations_;
  std::vector<Var> unknowns_;
  Readers found_;
};

}  // namespace

std::optional<std::vector<Readers>> invert_read(const Load& read, const std::vector<Var>& domain,
                                                const std::vector<Var>& element) {
  if (std::ranges::any_of(read.indices, &Index::has_loads)) return std::nullopt;
  const std::vector<Equation> equations = equations_of(read, element);
  std::vector<Solver> solvers = {Solver(domain, equations)};
  if (!solvers.front().remove_divisions()) return std::nullopt;
  for (size_t number = 0; number < equations.size(); ++number) {
    std::vector<Solver> next;
    for (Solver& solver : solvers) {
      const std::optional<std::vector<Solver>> ways = std::move(solver).solve(number);
      if (!ways) return std::nullopt;
      append(next, *ways);
    }
    if (std::ssize(next) > kMostPhases) return std::nullopt;
    solvers = std::move(next);
  }
  return map_each(solvers, [](Solver solver) { return std::move(solver).finish(); });
}

}  // namespace tilewright::autodiff
