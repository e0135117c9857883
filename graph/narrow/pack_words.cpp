#include "graph/narrow/pack_words.h"

#include <algorithm>
#include <cstring>
#include <map>
#include <numeric>

#include "graph/narrow/stage_editor.h"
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

std::optional<Method> find_method(DType first, DType second, const Target& target) {
  for (const Op dot : {Op::DotU8I8, Op::DotI8I8, Op::DotU8U8, Op::DotI16, Op::DotBf16}) {
    if (target.dot_for(dot) == nullptr && target.tile_for(dot) == nullptr) continue;
    const auto [a, b] = element_types(dot);
    if (a == first && b == second) return Method{dot, 4 / byte_size(a)};
    if (a == second && b == first) return Method{dot, 4 / byte_size(a), true};
  }
  if (first != DType::I8 || second != DType::I8 || target.dot_for(Op::DotI16) == nullptr)
    return std::nullopt;
  return Method{.dot = Op::DotI16, .count = 2, .widens = true};
}

/// Word j holds the elements at stride * j + dilation * i along one axis of a tensor.
struct Cut {
  size_t axis;
  int count;
  int64_t stride;
  int64_t dilation;
  /// How many of a word's elements the sum needs at most.
  int64_t needed;

  [[nodiscard]] bool is_blocks() const { return stride == count && dilation == 1; }
  auto operator<=>(const Cut&) const = default;
};

/// An operand, and how it is read when `words` runs in the place of one reduced axis.
struct WordRead {
  Cut cut;
  Load read;
  /// Whether the elements past the end of the sum lie past the end of the tensor, and so are zeros.
  bool ends_with_sum;
};

std::optional<WordRead> cut_along(Load read, const Var& depth, const Var& words, int count) {
  const auto moves = [&](const Index& index) { return uses(index, depth); };
  if (std::ranges::count_if(read.indices, moves) != 1) return std::nullopt;
  const auto axis =
      static_cast<size_t>(std::ranges::find_if(read.indices, moves) - read.indices.begin());
  const int64_t dilation = read.indices[axis].coefficient(depth);
  const Index rest = read.indices[axis] - (Index(depth) * dilation);
  if (dilation <= 0 || moves(rest) || rest.has_loads()) return std::nullopt;

  int64_t stride = std::gcd(dilation * count, rest.offset());
  for (const Term& term : rest.terms()) stride = std::gcd(stride, term.coefficient);
  const bool ends_with_sum =
      read.indices[axis] == depth && read.buffer.shape()[axis] == depth.extent();
  read.indices[axis] = floor_div(rest + (Index(words) * (dilation * count)), stride);
  return WordRead{
      {axis, count, stride, dilation, std::min<int64_t>(count, depth.extent().bounds().high)},
      std::move(read),
      ends_with_sum};
}

/// Makes the tensors of words, each once.
class WordMaker {
 public:
  explicit WordMaker(StageEditor& editor) : editor_(editor) {}

  /// With `is_exact`, elements past the end are zeros. `is_stored` says that the tensor may as well
  /// lie in memory.
  Buffer words_of(const Buffer& tensor, const Cut& cut, bool is_exact, bool is_stored) {
    const std::tuple key{tensor.id(), cut, is_exact, is_stored};
    if (const auto found = made_.find(key); found != made_.end()) return found->second;
    const Stage source = editor_.stage(tensor);
    const std::string name = tensor.name() + "_words";
    if (source.as<Constant>() != nullptr && cut.is_blocks())
      return made_
          .emplace(key,
                   editor_.add_constant(name, constant_words(source.as<Constant>()->data, cut)))
          .first->second;

    std::vector<Var> axes = source.as<Map>() != nullptr ? source.axes() : make_axes(tensor.shape());
    const Var old = axes[cut.axis];
    axes[cut.axis] = Var(old.name(), ceil_div(old.extent(), cut.stride));
    std::optional<Expr> value;
    if (source.as<Map>() != nullptr && cut.is_blocks() && !is_exact && old.extent() != 1)
      value = on_words(source.values().front(), old, axes[cut.axis], cut, is_stored);
    const bool is_moved = value.has_value();
    if (!is_moved) value = packed(tensor, axes, cut);

    Stage words{.tensor = Buffer(name, value->type(), extents_of(axes)),
                .definition = Map{axes, *value},
                .layout = layout_of_words(source, cut),
                .role = Role::Operand};
    if (source.as<Constant>() != nullptr)
      words = {words.tensor, words.definition};  // It is folded.
    if (!is_moved && source.as<Constant>() == nullptr &&
        (is_stored || source.as<Input>() != nullptr) && has_same_bytes(words, source))
      words.role = Role::WordView;
    return made_.emplace(key, editor_.add(std::move(words))).first->second;
  }

 private:
  static Constant constant_words(const Array& data, const Cut& cut) {
    const Array blocks = pack(data, Layout::blocked(static_cast<int>(data.dims().size()),
                                                    static_cast<int>(cut.axis), cut.count));
    std::vector<int64_t> dims = blocks.dims();
    dims.pop_back();
    Array words(cut.count * byte_size(data.type()) == 2 ? DType::U16 : DType::U32, dims);
    std::memcpy(words.data(), blocks.data(), blocks.bytes());
    return {words, is_byte(data.type()) ? std::optional(data.type()) : std::nullopt};
  }

  static Expr packed(const Buffer& tensor, const std::vector<Var>& axes, const Cut& cut) {
    std::vector<Expr> elements(cut.count, constant(tensor.type(), 0));
    for (int i = 0; i < cut.needed; ++i) {
      std::vector<Index> at = as_indices(axes);
      at[cut.axis] = (at[cut.axis] * cut.stride) + (i * cut.dilation);
      elements[i] = select(at[cut.axis] < tensor.shape()[cut.axis], load(tensor, at), elements[i]);
    }
    return operate(Op::Pack, std::move(elements));
  }

  /// `value` for whole words, if it only pads, moves or flips bits, and leaves the axis `old` as it
  /// is.
  std::optional<Expr> on_words(const Expr& value, const Var& old, const Var& word, Cut cut,
                               bool is_stored) {
    const auto inside = [&](const Expr& part) { return on_words(part, old, word, cut, is_stored); };
    if (!contains(vars_in(value), old)) return operate(Op::Pack, std::vector(cut.count, value));
    if (const auto* source = value.operands_of(Op::Bitcast)) return inside(source->front());
    if (const auto* read = value.as<Load>()) {
      std::optional<WordRead> source = cut_along(*read, old, word, cut.count);
      if (!source || !source->ends_with_sum) return std::nullopt;
      return load(words_of(read->buffer, source->cut, false, is_stored), source->read.indices);
    }
    const auto* operation = value.as<Operation>();
    const bool pads = operation != nullptr && operation->op == Op::Select &&
                      !contains(vars_in(operation->operands[0]), old);
    if (!pads &&
        (value.operands_of(Op::Xor) == nullptr || operation->operands[1].as<Literal>() == nullptr))
      return std::nullopt;
    std::vector<Expr> operands = operation->operands;
    for (Expr& operand : std::span(operands).last(2)) {
      const std::optional<Expr> changed = inside(operand);
      if (!changed) return std::nullopt;
      operand = *changed;
    }
    return operate(operation->op, std::move(operands));
  }

  /// Blocks lie innermost, as a tile instruction needs them. Words that overlap keep the layout.
  static Layout layout_of_words(const Stage& source, const Cut& cut) {
    const int rank = source.tensor.rank();
    const auto axis = static_cast<int>(cut.axis);
    std::vector<Layout::Part> parts = source.layout.parts(rank);
    if (!cut.is_blocks()) return source.layout;
    if (parts.back().axis != axis ||
        (parts.back().block > 1 && parts.back().block % cut.count != 0))
      return source.tensor.shape()[axis].bounds().high <= cut.count ? Layout()
                                                                    : Layout::with_last(rank, axis);
    for (Layout::Part& part : parts) {
      if (part.axis == axis && part.block > 1) part.block /= cut.count;
    }
    return Layout(std::move(parts));
  }

  static bool has_same_bytes(const Stage& words, const Stage& source) {
    const std::vector<Expr>& elements = words.as<Map>()->value.as<Operation>() != nullptr
                                            ? words.as<Map>()->value.as<Operation>()->operands
                                            : std::vector<Expr>();
    Index expected =
        words.layout.offset(as_indices(words.axes()), words.tensor.shape()) * std::ssize(elements);
    return !elements.empty() && std::ranges::all_of(elements, [&](const Expr& element) {
      const auto* read = element.as<Load>();
      return read != nullptr && source.layout.offset(read->indices, source.tensor.shape()) ==
                                    std::exchange(expected, expected + 1);
    });
  }

  StageEditor& editor_;
  std::map<std::tuple<int64_t, Cut, bool, bool>, Buffer> made_;
};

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
        find_method(first->buffer.type(), second->buffer.type(), options_.target);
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
