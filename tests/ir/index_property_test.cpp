// Builds each random formula twice, as an Index and as a plain table of its value at every point.
// To try other formulas: RC_PARAMS="seed=2 max_success=100000" ir_tests
#include <gtest/gtest.h>
#include <rapidcheck.h>

#include <algorithm>
#include <cstdlib>

#include "ir/printer.h"
#include "ir/prove.h"
#include "ir/rewrite.h"

namespace tilewright {
namespace {

using atoms::Function;
using Point = std::unordered_map<Var, int64_t>;

int64_t pick(int64_t low, int64_t high) {
  return *rc::gen::resize(rc::kNominalSize, rc::gen::inRange(low, high + 1));
}

/// Written apart from the algebra's own division, which is under test.
int64_t apply_to_numbers(Function function, int64_t a, int64_t b) {
  if (function == Function::Min) return std::min(a, b);
  if (function == Function::Max) return std::max(a, b);
  if (b == 0) return 0;
  const int64_t quotient = (a / b) - (a % b != 0 && (a < 0) != (b < 0) ? 1 : 0);
  return function == Function::Quotient ? quotient : a - (quotient * b);
}

int64_t value_at(const Index& index, const Point& point);

int64_t value_at(const Atom& atom, const Point& point) {
  if (const auto var = Var::from(atom)) return point.at(*var);
  if (const auto* binary = std::get_if<atoms::Binary>(&atom->kind)) {
    return apply_to_numbers(binary->function, value_at(binary->a, point),
                            value_at(binary->b, point));
  }
  int64_t product = 1;
  for (const Atom& factor : std::get<atoms::Product>(atom->kind).factors) {
    product *= value_at(factor, point);
  }
  return product;
}

int64_t value_at(const Index& index, const Point& point) {
  int64_t total = index.offset();
  for (const Term& term : index.terms()) total += term.coefficient * value_at(term.atom, point);
  return total;
}

struct Formula {
  Index index;
  std::vector<int64_t> values;
};

/// A size and some axes, one of which runs up to that size, with all their points.
class Space {
 public:
  Space() {
    for (const int64_t value : {1, 2, 5}) points_.push_back({{size_, value}});
    add_axis("i", pick(1, 4));
    add_axis("j", pick(2, 8));
    add_axis("k", Index(size_) + pick(0, 1));
  }

  [[nodiscard]] const std::vector<Point>& points() const { return points_; }
  [[nodiscard]] const std::vector<Var>& axes() const { return axes_; }

  [[nodiscard]] Formula random_formula(int depth) const {
    if (depth == 0) return leaf(pick(0, 5) == 0 ? Index(size_) : Index(axes_[pick(0, 2)]));
    const Formula a = random_formula(depth - 1);
    switch (pick(0, 9)) {
      case 0: return add(a, leaf(pick(-9, 9)));
      case 1: return multiply(a, leaf(pick(-4, 8)));
      case 2: return multiply(a, random_formula(0));
      case 3:
        return apply(pick(0, 1) == 0 ? Function::Min : Function::Max, a, random_formula(depth / 2));
      case 4: return apply(Function::Quotient, a, random_divisor());
      case 5: return apply(Function::Remainder, a, random_divisor());
      case 6: {  // Two digits of one number, which the algebra may join again.
        const Formula divisor = random_divisor();
        const Formula weight = pick(0, 1) == 0 ? divisor : random_divisor();
        return add(multiply(apply(Function::Quotient, a, divisor), weight),
                   apply(Function::Remainder, a, divisor));
      }
      case 7: return add(multiply(a, random_divisor()), random_formula(0));
      default: return add(a, multiply(random_formula(depth - 1), leaf(pick(-2, 4))));
    }
  }

 private:
  void add_axis(const std::string& name, const Index& extent) {
    const Var& axis = axes_.emplace_back(name, extent);
    std::vector<Point> grown;
    for (const Point& point : points_) {
      for (int64_t value = 0; value < value_at(extent, point); ++value) {
        grown.emplace_back(point).emplace(axis, value);
      }
    }
    points_ = std::move(grown);
  }

  [[nodiscard]] Formula leaf(const Index& index) const {
    return {index, map_each(points_, [&](const Point& point) { return value_at(index, point); })};
  }

  /// The algebra takes a divisor made of sizes to be positive, so those here are.
  [[nodiscard]] Formula random_divisor() const {
    switch (pick(0, 7)) {
      case 0: return leaf(Index(size_) * pick(1, 2));
      case 1: return leaf(axes_[2].extent());
      case 2: return leaf(Index(axes_[1]) + pick(-2, 2));
      case 3: return leaf(pick(-4, 0));
      default: return leaf(pick(2, 12));
    }
  }

  template <typename Combine>
  static Formula zip(const Index& index, const Formula& a, const Formula& b, Combine combine) {
    Formula result{index, a.values};
    std::ranges::transform(a.values, b.values, result.values.begin(), combine);
    return result;
  }
  static Formula add(const Formula& a, const Formula& b) {
    return zip(a.index + b.index, a, b, std::plus());
  }
  static Formula multiply(const Formula& a, const Formula& b) {
    return zip(a.index * b.index, a, b, std::multiplies());
  }
  static Formula apply(Function function, const Formula& a, const Formula& b) {
    return zip(apply_function(function, a.index, b.index), a, b,
               [&](int64_t x, int64_t y) { return apply_to_numbers(function, x, y); });
  }

  Var size_ = Var::size("n");
  std::vector<Var> axes_;
  std::vector<Point> points_;
};

using Property = std::function<void(const Space&, const Formula&)>;

bool holds_for_random_formulas(const Property& property) {
  setenv("RC_PARAMS", "seed=1 max_success=2000", /*replace=*/0);
  return rc::check([&] {
    const Space space;
    const Formula formula = space.random_formula(static_cast<int>(pick(1, 4)));
    RC_LOG() << to_string(formula.index) << "\n";
    property(space, formula);
  });
}

TEST(IndexProperty, SimplifyingKeepsEveryValue) {
  EXPECT_TRUE(holds_for_random_formulas([](const Space& space, const Formula& formula) {
    const auto simplified = [&](const Point& point) { return value_at(formula.index, point); };
    RC_ASSERT(map_each(space.points(), simplified) == formula.values);
  }));
}

TEST(IndexProperty, BoundsHoldEveryValue) {
  EXPECT_TRUE(holds_for_random_formulas([](const Space&, const Formula& formula) {
    RC_ASSERT(formula.index.bounds().low <= std::ranges::min(formula.values));
    RC_ASSERT(formula.index.bounds().high >= std::ranges::max(formula.values));
  }));
}

TEST(IndexProperty, NothingFalseIsProved) {
  EXPECT_TRUE(holds_for_random_formulas([](const Space&, const Formula& formula) {
    // Each of these fails by one at some point, where a flawed proof is most likely to succeed.
    RC_ASSERT(!prove_at_most(std::ranges::min(formula.values) + 1, formula.index));
    RC_ASSERT(!prove_at_most(formula.index, std::ranges::max(formula.values) - 1));
  }));
}

TEST(IndexProperty, NothingFalseIsProvedFromFacts) {
  EXPECT_TRUE(holds_for_random_formulas([](const Space& space, const Formula& goal) {
    const Formula first = space.random_formula(2);
    const Formula second = space.random_formula(1);
    // Both facts only just hold at this point.
    const auto witness = static_cast<size_t>(pick(0, std::ssize(space.points()) - 1));
    const int64_t sign = pick(0, 1) == 0 ? 1 : -1;
    const std::vector<Index> facts = {(first.index - first.values[witness]) * sign,
                                      second.values[witness] - second.index};
    RC_LOG() << to_string(facts) << "\n";
    RC_ASSERT(!prove_non_negative(goal.index - goal.values[witness] - 1, facts));
    RC_ASSERT(!prove_non_negative(goal.values[witness] - goal.index - 1, facts));
  }));
}

TEST(IndexProperty, SubstitutingKeepsEveryValue) {
  EXPECT_TRUE(holds_for_random_formulas([](const Space& space, const Formula& formula) {
    const Var& axis = space.axes()[pick(1, 2)];
    const Index replacement = floor_mod(space.random_formula(2).index, axis.extent());
    // Otherwise a divisor that can be negative might come to be made of sizes alone.
    RC_PRE(replacement.has_axes() || replacement.is_constant());
    const Index result = substitute(formula.index, {{axis, replacement}});
    RC_LOG() << axis.name() << " = " << to_string(replacement) << "\n";
    for (const Point& point : space.points()) {
      Point moved = point;
      moved[axis] = value_at(replacement, point);
      RC_ASSERT(value_at(result, point) == value_at(formula.index, moved));
    }
  }));
}

}  // namespace
}  // namespace tilewright
