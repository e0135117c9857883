#include "graph/narrow/pack_words.h"

#include "graph/narrow/level_ranges.h"
#include "graph/narrow/word_tensors.h"
#include "graph/patterns.h"
#include "ir/extents.h"
#include "ir/support.h"
#include "te/contraction.h"
#include "te/quantization.h"
#include "te/tensor.h"

namespace tilewright {
namespace {

/// How the target multiplies a pair of types.
struct Method {
  Op dot;
  /// The elements in a word.
  int count;
  bool is_swapped = false;
  /// Whether words are pairs of bytes, to be widened for a product of 16-bit integers.
  bool widens = false;
};

std::optional<Method> find_method(const StageEditor& editor, const Buffer& one, const Buffer& other,
                                  const Target& target) {
  const DType first = one.type();
  const DType second = other.type();
  for (const Op dot : {Op::DotU8I8, Op::DotI8I8, Op::DotU8U8, Op::DotI16, Op::DotBf16}) {
    if (target.dot_for(dot) == nullptr && target.tile_for(dot) == nullptr) continue;
    const auto [a, b] = element_types(dot);
    if (a == first && b == second) return Method{dot, 4 / byte_size(a)};
    if (a == second && b == first) return Method{dot, 4 / byte_size(a), true};
  }
  if (target.dot_for(Op::DotSmall) != nullptr && is_byte(first) && is_byte(second) &&
      first != second &&
      are_small(level_range(first, editor.constant(one)),
                level_range(second, editor.constant(other))))
    return Method{Op::DotSmall, 4, first == DType::I8};
  if (first != DType::I8 || second != DType::I8 || target.dot_for(Op::DotI16) == nullptr)
    return std::nullopt;
  return Method{.dot = Op::DotI16, .count = 2, .widens = true};
}

class SumPacker {
 public:
  SumPacker(StageEditor& editor, const PassOptions& options)
      : editor_(editor), options_(options), maker_(editor) {}

  std::optional<Stage> rewrite(const Stage& stage) {
    const Contraction sum = analyze_contraction(stage);
    if (!sum.multiplies_operands() || estimated_elements(stage.tensor) == 0) return std::nullopt;
    const auto* first = sum.operands[0].as<Load>();
    const auto* second = sum.operands[1].as<Load>();
    if (first == nullptr || second == nullptr) return std::nullopt;
    const std::optional<Method> method =
        find_method(editor_, first->buffer, second->buffer, options_.target);
    if (!method || sum.accumulator != (method->dot == Op::DotBf16 ? DType::F32 : DType::I32))
      return std::nullopt;
    const std::optional<Packing> packing = best_packing(stage, {*first, *second}, *method);
    const std::string name = stage.name() + "_dot";
    if (!packing || !options_.constraints.allow_new(name)) return std::nullopt;

    Knob knob{"words", {"words"}, "elements", {&stage}, /*suits_all=*/true, {name}};
    // Words that overlap must be computed, which only pays if enough results share each.
    if (packing->overlaps())
      knob.options.insert(sum.has_reuse ? knob.options.end() : knob.options.begin(), knob.off);
    if (options_.constraints.stages.empty() && options_.choose(knob) == knob.off)
      return std::nullopt;

    std::vector<Expr> words{operand(*packing, 0, *method), operand(*packing, 1, *method)};
    if (method->is_swapped) std::swap(words[0], words[1]);
    Reduce dots = *stage.as<Reduce>();
    dots.reduced[packing->position] = packing->words;
    dots.values = {operate(method->dot, std::move(words))};
    const Buffer totals =
        editor_.add({.tensor = Buffer(name, sum.accumulator, stage.tensor.shape()),
                     .definition = dots,
                     .layout = stage.layout,
                     .role = stage.role});
    return Stage{stage.tensor, Map{dots.axes, load(totals, as_indices(dots.axes))}, stage.layout};
  }

 private:
  struct Packing {
    /// Of the reduced axis that `words` replaces.
    size_t position;
    Var words;
    std::array<WordRead, 2> reads;
    bool has_tail;

    [[nodiscard]] bool overlaps() const {
      return !reads[0].cut.is_blocks() || !reads[1].cut.is_blocks();
    }
  };

  /// The axis that fills its words best.
  static std::optional<Packing> best_packing(const Stage& stage,
                                             const std::array<Load, 2>& operands,
                                             const Method& method) {
    const std::vector<Var> reduced = stage.reduced_axes();
    std::optional<Packing> best;
    double best_score = 0;
    for (size_t i = 0; i < reduced.size(); ++i) {
      const Index& extent = reduced[i].extent();
      const Var words(reduced[i].name(), ceil_div(extent, method.count));
      const std::optional<WordRead> a = cut_along(operands[0], reduced[i], words, method.count);
      const std::optional<WordRead> b = cut_along(operands[1], reduced[i], words, method.count);
      if (!a || !b || estimate(extent) < 2) continue;
      const Packing packing{i, words, {*a, *b}, floor_mod(extent, method.count) != 0};
      // A zero cancels any integer, but not an infinity.
      const bool is_tail_zero = method.dot == Op::DotBf16 ? a->ends_with_sum && b->ends_with_sum
                                                          : a->ends_with_sum || b->ends_with_sum;
      const double score = static_cast<double>(estimate(extent)) /
                           static_cast<double>(estimate(words.extent())) /
                           (packing.overlaps() ? 2 : 1);
      if ((packing.has_tail && !is_tail_zero) || score < best_score) continue;
      best = packing;
      best_score = score;
    }
    return best;
  }

  Expr operand(const Packing& packing, size_t side, const Method& method) {
    const auto& [cut, read, ends_with_sum] = packing.reads[side];
    const WordRead& other = packing.reads[1 - side];
    const bool is_other_known = editor_.constant(other.read.buffer) != nullptr;
    const bool is_cancelled = is_other_known && other.ends_with_sum && method.dot != Op::DotBf16;
    const Buffer words =
        maker_.words_of(read.buffer, cut, packing.has_tail && !is_cancelled, is_other_known);
    if (!method.widens) return load(words, read.indices);
    if (editor_.constant(words) != nullptr)
      return operate(Op::WidenBytes, {load(words, read.indices)});

    const std::vector<Var> axes = make_axes(words.shape());
    const Map wide{axes, operate(Op::WidenBytes, {load(words, as_indices(axes))})};
    return load(editor_.add({.tensor = Buffer(words.name() + "_wide", DType::U32, words.shape()),
                             .definition = wide,
                             .layout = editor_.stage(words).layout,
                             .role = Role::Operand}),
                read.indices);
  }

  StageEditor& editor_;
  const PassOptions& options_;
  WordMaker maker_;
};

}  // namespace

void pack_words(Graph& graph, const PassOptions& options) {
  StageEditor editor(graph, options);
  SumPacker packer(editor, options);
  editor.replace([&](const Stage& stage) { return packer.rewrite(stage); });
}

}  // namespace tilewright
