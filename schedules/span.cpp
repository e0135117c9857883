#include "schedules/span.h"

#include <algorithm>
#include <map>

#include "ir/borders.h"
#include "ir/prove.h"
#include "ir/rewrite.h"

namespace tilewright {
namespace {

using atoms::Function;

/// From `low` to `low + width`, both included. The width depends on no loop.
struct Range {
  Index low;
  Index width;
};

class RangeFinder {
 public:
  using Result = std::optional<Range>;

  explicit RangeFinder(const std::vector<Var>& running) : running_(running) {}

  /// Loaded values count as moving: they cannot be read ahead of their place in the loops.
  [[nodiscard]] bool moves(const Atom& atom) const {
    const Index index(atom);
    return atom->has_loads ||
           std::ranges::any_of(running_, [&](const Var& var) { return uses(index, var); });
  }

  [[nodiscard]] Result of(const Index& index) const {
    Range total{index.offset(), 0};
    for (const auto& [coefficient, atom] : index.terms()) {
      const Result part = of(atom);
      if (!part) return std::nullopt;
      total.low += (coefficient > 0 ? part->low : part->low + part->width) * coefficient;
      total.width += part->width * std::abs(coefficient);
    }
    return total;
  }

  [[nodiscard]] Result of(const Atom& atom) const {
    if (!moves(atom)) return Range{Index(atom), 0};
    const auto below = [](const std::optional<Index>& extent) {
      return extent && !extent->has_axes() ? Result({0, *extent - 1}) : std::nullopt;
    };
    return match(
        atom->kind, [&](const atoms::Variable& var) { return below(var.extent); },
        [&](const atoms::Loaded& loaded) { return below(loaded.extent); },
        [&](const atoms::Product& product) { return of_product(product); },
        [&](const atoms::Binary& binary) {
          if (binary.function == Function::Broadcast) return Result();
          return binary.function >= Function::Min ? of_extremum(binary) : of_division(binary);
        });
  }

 private:
  [[nodiscard]] Result of_product(const atoms::Product& product) const {
    Index scale = 1;
    Result moving;
    for (const Atom& factor : product.factors) {
      if (!moves(factor)) {
        scale *= Index(factor);
        continue;
      }
      if (moving) return std::nullopt;
      moving = of(factor);
      if (!moving) return std::nullopt;
    }
    if (scale.has_axes() || scale.bounds().low < 0) return std::nullopt;
    return Range{moving->low * scale, moving->width * scale};
  }

  [[nodiscard]] Result of_extremum(const atoms::Binary& binary) const {
    const Result a = of(binary.a);
    const Result b = of(binary.b);
    if (!a || !b) return std::nullopt;
    return Range{apply_function(binary.function, a->low, b->low), max(a->width, b->width)};
  }

  [[nodiscard]] Result of_division(const atoms::Binary& binary) const {
    const Index& divisor = binary.b;
    if (divisor.has_axes() || !is_positive_divisor(divisor)) return std::nullopt;
    const bool is_quotient = binary.function == Function::Quotient;
    const Range every_remainder{0, divisor - 1};
    const Result dividend = of(binary.a);
    if (!dividend) return is_quotient ? std::nullopt : Result(every_remainder);

    const Index phase = floor_mod(dividend->low, divisor);
    Index latest_phase = phase;
    if (phase.has_axes()) latest_phase = divisor.is_constant() ? phase.bounds().high : divisor - 1;
    const Index wraps = floor_div(latest_phase + dividend->width, divisor);
    if (is_quotient) return Range{floor_div(dividend->low, divisor), wraps};
    return wraps == 0 ? Range{phase, dividend->width} : every_remainder;
  }

  const std::vector<Var>& running_;
};

/// The span of one index with the gaps left out, if its moving terms have constant widths and
/// each run ends before the next begins.
std::optional<Span> span_with_gaps(const Index& index, const RangeFinder& finder) {
  const auto hull = finder.of(index);
  if (!hull || !hull->width.is_constant()) return std::nullopt;
  std::map<int64_t, int64_t> widths;  // By stride.
  for (const auto& [coefficient, atom] : index.terms()) {
    const Index width = finder.of(atom)->width;
    if (!width.is_constant() || width.value() < 0) return std::nullopt;
    if (width.value() > 0) widths[std::abs(coefficient)] += width.value();
  }
  Span span{hull->low};
  int64_t reach = 0;
  for (const auto& [stride, width] : widths) {
    Span::Level* last = span.levels.empty() ? nullptr : &span.levels.back();
    if (last != nullptr && stride % last->stride == 0 &&
        stride / last->stride <= last->count.value()) {
      last->count += stride / last->stride * width;
    } else if (stride > reach) {
      span.levels.push_back({stride, width + 1});
    } else {
      return std::nullopt;
    }
    reach += stride * width;
  }
  if (span.levels.empty()) return std::nullopt;
  std::ranges::reverse(span.levels);
  return span;
}

bool stays_inside(const Index& index, const Span& span) {
  const std::vector<Piece> pieces = all_pieces(index);
  return span.levels.size() == 1 && span.levels[0].stride == 1 && !pieces.empty() &&
         std::ranges::all_of(pieces, [&](const Piece& piece) {
           return prove_in_range(piece.value - span.base, span.count(), piece.facts);
         });
}

Shape counts_of(const Span& span) {
  return map_each(span.levels, [](const Span::Level& level) { return level.count; });
}

}  // namespace

Index Span::count() const { return element_count(counts_of(*this)); }

Index Span::value_at(const Index& position) const {
  const std::vector<Index> digits = unravel(position, counts_of(*this));
  Index value = base;
  for (size_t i = 0; i < levels.size(); ++i) value += digits[i] * levels[i].stride;
  return value;
}

Index Span::position_of(const Index& value) const {
  std::vector<Index> digits;
  Index rest = value - base;
  for (const Level& level : levels) {
    digits.push_back(floor_div(rest, level.stride));
    rest = floor_mod(rest, level.stride);
  }
  return ravel(digits, counts_of(*this));
}

std::optional<Span> span_of(const std::vector<Index>& indices, const std::vector<Var>& running) {
  // What is clamped or reflected at a border mostly stays inside the span of the plain indices.
  if (const std::vector<Index> plain = map_each(indices, interior_of); plain != indices) {
    std::optional<Span> span = span_of(plain, running);
    if (span && std::ranges::all_of(indices,
                                    [&](const Index& index) { return stays_inside(index, *span); }))
      return span;
  }
  const RangeFinder finder(running);
  if (indices.size() == 1) {
    if (auto span = span_with_gaps(indices.front(), finder)) return span;
  }
  std::optional<Range> hull;
  for (const Index& index : indices) {
    const auto range = finder.of(index);
    if (!range) return std::nullopt;
    if (!hull) hull = range;
    const Index shift = range->low - hull->low;
    if (shift.has_axes()) return std::nullopt;
    const Index start = min(shift, 0);
    hull = Range{hull->low + start, max(hull->width, shift + range->width) - start};
  }
  if (!hull) return std::nullopt;
  return Span{hull->low, {{1, hull->width + 1}}};
}

}  // namespace tilewright
