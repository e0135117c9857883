#include "graph/narrow/fold_zero_points.h"

#include <algorithm>

#include "graph/narrow/level_ranges.h"
#include "graph/patterns.h"
#include "graph/stage_editor.h"
#include "ir/extents.h"
#include "ir/support.h"
#include "te/contraction.h"
#include "te/quantization.h"
#include "te/tensor.h"

namespace tilewright {
namespace {

using Types = std::array<DType, 2>;

constexpr int kHalfRange = kByteValues / 2;

// What it costs to bring operands into a form, in no particular unit.
constexpr int kFlipCost = 1;
constexpr int kRunTimeSumCost = 4;
/// A constant sum for each short block would add much to the weights.
constexpr int kBlockSumCost = 8;

/// An operand as it will be stored: `shift` is added to its levels, and to its zero point.
struct Operand {
  Load levels;
  /// As i32, with the shift.
  Expr zero;
  const Constant* known;
  DType type;
  int shift = 0;
  /// With the shift.
  Interval range = {};
};

/// The ways to store `operand` as each type. A constant may fit with any shift.
std::vector<Operand> forms_of(const Operand& operand) {
  const Interval levels = level_range(operand.type, operand.known);
  std::vector<int> shifts{0, kHalfRange, -kHalfRange};
  if (const auto* zero = operand.zero.as<Literal>())
    add_once(shifts, -static_cast<int>(zero->value.integer()));
  std::vector<Operand> forms;
  for (const int shift : shifts) {
    for (const DType type : {operand.type, is_signed(operand.type) ? DType::U8 : DType::I8}) {
      const Interval shifted{levels.low + shift, levels.high + shift};
      const Interval room = level_range(type, nullptr);
      if (shifted.low < room.low || shifted.high > room.high) continue;
      forms.push_back({operand.levels, operand.zero + shift, operand.known, type, shift, shifted});
    }
  }
  return forms;
}

/// Whether a tile instruction will certainly compute the sum.
bool fills_tiles(const Stage& stage, const Contraction& sum) {
  const auto is_long = [&](const std::vector<size_t>& own) {
    return !own.empty() && stage.tensor.shape()[own.back()].bounds().low >= kAmxTiles.rows;
  };
  const std::vector<Var> reduced = stage.reduced_axes();
  return std::ranges::all_of(sum.own_axes, is_long) && reduced.size() == 1 &&
         reduced[0].extent().is_constant() &&
         floor_mod(reduced[0].extent(), 4 * kAmxTiles.depth) == 0;
}

/// The types that the target has a dot product of bytes for.
std::vector<Types> wanted_types(const Stage& stage, const Contraction& sum, const Target& target) {
  std::vector<Types> wanted;
  for (const Op dot : {Op::DotU8I8, Op::DotI8I8, Op::DotU8U8}) {
    if (target.dot_for(dot) == nullptr &&
        (target.tile_for(dot) == nullptr || !fills_tiles(stage, sum)))
      continue;
    const auto [first, second] = element_types(dot);
    append(wanted, std::array{Types{first, second}, Types{second, first}});
  }
  return wanted;
}

/// 0 for the best pairs of forms. Without a dot product of any bytes, those are the ones for
/// Op::DotSmall, and next come signed bytes, which can be widened.
int rank_of(const Operand& a, const Operand& b, const std::vector<Types>& wanted,
            const Target& target) {
  if (!wanted.empty()) return contains(wanted, Types{a.type, b.type}) ? 0 : 1;
  if (target.dot_for(Op::DotSmall) != nullptr && a.type != b.type && are_small(a.range, b.range))
    return 0;
  const bool can_widen = a.type == DType::I8 && b.type == DType::I8;
  return can_widen || target.dot_for(Op::DotI16) == nullptr ? 1 : 2;
}

class ZeroPointFolder {
 public:
  ZeroPointFolder(StageEditor& editor, const Stage& stage) : editor_(editor), stage_(stage) {}

  std::optional<Stage> run(const PassOptions& options) {
    const Contraction sum = analyze_contraction(stage_);
    if (!sum.multiplies_operands() || sum.accumulator != DType::I32) return std::nullopt;
    const std::optional<Operand> first = as_operand(sum.factors[0]);
    const std::optional<Operand> second = as_operand(sum.factors[1]);
    if (!first || !second || !options.constraints.allow_new(stage_.name() + "_raw"))
      return std::nullopt;

    const auto [a, b] =
        cheapest_forms(*first, *second, wanted_types(stage_, sum, options.target), options.target);
    const Expr a_level = cast(DType::I32, stored(a));
    const Expr b_level = cast(DType::I32, stored(b));
    Reduce raw = *stage_.as<Reduce>();
    raw.values = {a_level * b_level};
    if (raw.values == stage_.values()) return std::nullopt;

    const Buffer totals(stage_.name() + "_raw", DType::I32, stage_.tensor.shape());
    Expr value = load(editor_.add({.tensor = totals, .definition = raw, .role = stage_.role}),
                      as_indices(raw.axes));
    // (a - za) * (b - zb) = a * b - za * (b - zb) - zb * a
    if (!a.zero.is(0)) value = value - correction(a.zero, b, b.zero, "_second");
    if (!b.zero.is(0)) value = value - correction(b.zero, a, constant(DType::I32, 0), "_first");
    return Stage{stage_.tensor, Map{raw.axes, value}, stage_.layout};
  }

 private:
  [[nodiscard]] std::optional<Operand> as_operand(const Expr& factor) const {
    const std::optional<Dequantization> form = as_dequantization(factor);
    const auto* read = form ? form->level.as<Load>() : nullptr;
    if (read == nullptr || !form->scale.is(1) ||
        !used_axes(form->zero, stage_.reduced_axes()).empty())
      return std::nullopt;
    return Operand{*read, cast(DType::I32, form->zero), editor_.constant(read->buffer),
                   form->level.type()};
  }

  [[nodiscard]] int cost_of(const Operand& operand, const Operand& other) const {
    const bool is_summed = !other.zero.is(0);
    if (operand.known != nullptr)
      return is_summed && stage_.role == Role::BlockSums ? kBlockSumCost : 0;
    return (operand.shift != 0 ? kFlipCost : 0) + (is_summed ? kRunTimeSumCost : 0);
  }

  [[nodiscard]] std::pair<Operand, Operand> cheapest_forms(const Operand& first,
                                                           const Operand& second,
                                                           const std::vector<Types>& wanted,
                                                           const Target& target) const {
    std::vector<std::pair<Operand, Operand>> pairs;
    const std::vector<Operand> seconds = forms_of(second);
    for (const Operand& a : forms_of(first)) {
      for (const Operand& b : seconds) pairs.emplace_back(a, b);
    }
    return std::ranges::min(pairs, {}, [&](const auto& pair) {
      const auto& [a, b] = pair;
      return std::pair(rank_of(a, b, wanted, target), cost_of(a, b) + cost_of(b, a));
    });
  }

  Expr stored(const Operand& operand) {
    const auto& [source, indices] = operand.levels;
    if (operand.shift == 0 && operand.type == source.type()) return load(source, indices);
    const std::string name = source.name() + "_shifted";
    if (operand.known != nullptr) {
      const Array& old = operand.known->data;
      Array shifted(operand.type, old.dims());
      std::transform(old.data(), old.data() + old.size(), shifted.data(), [&](std::byte level) {
        return static_cast<std::byte>(static_cast<int>(level) + operand.shift);
      });
      return load(editor_.add_constant(name, {shifted}), indices);
    }
    const std::vector<Var> axes = make_axes(source.shape());
    const Expr flipped = bitcast(DType::U8, load(source, as_indices(axes))) ^ kHalfRange;
    return load(editor_.add({.tensor = Buffer(name, operand.type, source.shape()),
                             .definition = Map{axes, bitcast(operand.type, flipped)},
                             .role = Role::Operand}),
                indices);
  }

  /// factor * sum(operand - zero), where `factor` and `zero` hold for the whole sum.
  Expr correction(const Expr& factor, const Operand& operand, const Expr& zero,
                  const std::string& suffix) {
    const Expr terms = cast(DType::I32, element_count(extents_of(stage_.reduced_axes())));
    Expr value = factor * (sum_of(operand.levels, stage_.name() + suffix) +
                           ((operand.shift - zero) * terms));
    const bool is_known = operand.known != nullptr && factor.as<Literal>() != nullptr;
    if (!is_known) return value;
    return editor_.add_map(stage_.name() + suffix + "_scaled", used_axes(value, stage_.axes()),
                           value);
  }

  /// Windows overlap, so an axis that is summed whole, as the channels are, is summed first.
  Expr sum_of(Load read, const std::string& name) {
    std::vector<Var> reduced = stage_.reduced_axes();
    const bool slides =
        editor_.constant(read.buffer) == nullptr && analyze_contraction(stage_).slides;
    for (size_t i = 0; slides && i < read.indices.size(); ++i) {
      const std::optional<Var> axis = read.indices[i].as_var();
      const auto moves = [&](const Index& index) { return uses(index, *axis); };
      if (!axis || !contains(reduced, *axis) || axis->extent() != read.buffer.shape()[i] ||
          std::ranges::count_if(read.indices, moves) != 1)
        continue;
      std::vector<Var> axes = make_axes(read.buffer.shape());
      axes[i] = *axis;
      const Load element{read.buffer, as_indices(axes)};
      axes.erase(axes.begin() + static_cast<ptrdiff_t>(i));
      read.buffer = add_sum(name + "_part", axes, {*axis}, element);
      read.indices.erase(read.indices.begin() + static_cast<ptrdiff_t>(i));
      std::erase(reduced, *axis);
      break;
    }
    const std::vector<Var> axes = used_axes(load(read.buffer, read.indices), stage_.axes());
    return load(add_sum(name, axes, reduced, read), as_indices(axes));
  }

  Buffer add_sum(const std::string& name, const std::vector<Var>& axes,
                 const std::vector<Var>& reduced, const Load& term) {
    const Expr value = cast(DType::I32, load(term.buffer, term.indices));
    return editor_.add({Buffer(name, DType::I32, extents_of(axes)),
                        Reduce{axes, reduced, sum_reducer(DType::I32), {value}}});
  }

  StageEditor& editor_;
  const Stage& stage_;
};

}  // namespace

void fold_zero_points(Graph& graph, const PassOptions& options) {
  StageEditor editor(graph, options);
  editor.replace([&](const Stage& stage) { return ZeroPointFolder(editor, stage).run(options); });
}

}  // namespace tilewright
