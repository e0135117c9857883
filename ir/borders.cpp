#include "ir/borders.h"

#include <algorithm>

#include "ir/checked_index.h"
#include "ir/extremes.h"
#include "ir/rewrite.h"
#include "ir/support.h"

namespace tilewright {
namespace {

using atoms::Function;

constexpr size_t kMostPieces = 16;
/// A remainder with a smaller divisor cuts an axis into blocks, and is no border.
constexpr int64_t kShortestWrappedAxis = 65;
constexpr int64_t kMostPeriods = 3;

std::vector<Var> axes_in(const Index& index) {
  std::vector<Var> axes = vars_in(index);
  std::erase_if(axes, std::mem_fn(&Var::is_size));
  return axes;
}

std::vector<Piece> pieces_of_remainder(const Atom& atom, const Index& a, const Index& b) {
  if (b.has_axes() || estimate(b) < kShortestWrappedAxis) return {};
  if (!b.is_constant()) {
    const std::optional<Index> most = highest(a, axes_in(a));
    if (!most || estimate(*most) >= kMostPeriods * estimate(b)) return {};
    return {{{a, b - 1 - a}, a}, {{}, Index(atom)}};
  }
  const Interval periods = floor_div(a.bounds(), b.bounds());
  if (!periods.is_bounded() || periods.high - periods.low >= kMostPeriods) return {};
  std::vector<Piece> pieces;
  for (int64_t period = periods.low; period <= periods.high; ++period)
    pieces.push_back({{b * (period + 1) - 1 - a}, a - b * period});
  return pieces;
}

std::vector<Piece> pieces_of(const Atom& atom, const std::function<bool(const Index&)>& counts) {
  const auto* binary = std::get_if<atoms::Binary>(&atom->kind);
  if (binary == nullptr || atom->has_loads || atom->newest_axis == 0) return {};
  const auto& [function, a, b] = *binary;
  for (const bool is_first : {true, false}) {
    std::vector<Piece> pieces = split_at_border(is_first ? a : b, counts);
    for (Piece& piece : pieces)
      piece.value = is_first ? apply_function(function, piece.value, b)
                             : apply_function(function, a, piece.value);
    if (!pieces.empty()) return pieces;
  }
  if (!counts(a - b)) return {};
  if (function == Function::Remainder) return pieces_of_remainder(atom, a, b);
  if (function != Function::Min && function != Function::Max) return {};
  const Index lead = function == Function::Min ? b - a : a - b;
  // Where the two are equal, the one that moves counts as the interior.
  if (a.has_axes()) return {{{lead}, a}, {{-1 - lead}, b}};
  return {{{-lead}, b}, {{lead - 1}, a}};
}

bool always(const Index& /*index*/) { return true; }

bool holds_in_middle(const Index& fact) {
  Index value = fact;
  while (value.has_axes() && !value.has_loads()) {
    Substitution middle;
    for (const Var& axis : axes_in(value)) middle.emplace(axis, floor_div(axis.extent(), 2));
    value = substitute(value, middle);
  }
  return value.has_loads() || estimate(value) >= 0;
}

}  // namespace

std::vector<Piece> split_at_border(const Index& index,
                                   const std::function<bool(const Index&)>& counts) {
  for (const auto& [coefficient, atom] : index.terms()) {
    std::vector<Piece> pieces = pieces_of(atom, counts);
    for (Piece& piece : pieces) piece.value = index + (piece.value - Index(atom)) * coefficient;
    if (!pieces.empty()) return pieces;
  }
  return {};
}

std::vector<Piece> all_pieces(const Index& index) {
  std::vector<Piece> done;
  for (std::vector<Piece> waiting = {{{}, index}}; !waiting.empty();) {
    const Piece next = waiting.back();
    waiting.pop_back();
    std::vector<Piece> parts = split_at_border(next.value, always);
    if (parts.empty()) done.push_back(next);
    for (Piece& part : parts) {
      if (part.value == next.value) return {};
      append(part.facts, next.facts);
    }
    append(waiting, parts);
    if (done.size() + waiting.size() > kMostPieces) return {};
  }
  return done;
}

Index interior_of(const Index& index) {
  const std::vector<Piece> pieces = split_at_border(index, always);
  if (pieces.empty()) return index;
  const auto inner = std::find_if(pieces.begin(), pieces.end() - 1, [](const Piece& piece) {
    return std::ranges::all_of(piece.facts, holds_in_middle);
  });
  return interior_of(inner->value == index ? pieces.front().value : inner->value);
}

Index plain_form(const Index& index) { return interior_of(without_checks(index)); }

}  // namespace tilewright
