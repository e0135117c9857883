#include "graph/attention/stream_attention.h"

#include <algorithm>
#include <cmath>
#include <limits>
#include <unordered_set>

#include "graph/attention/masks.h"
#include "graph/attention/whole_tiles.h"
#include "ir/extents.h"
#include "ir/extremes.h"
#include "te/check_reads.h"
#include "te/contraction.h"
#include "te/recurrence.h"

namespace tilewright {
namespace {

using Undefined = AttentionForm::Undefined;

/// With fewer keys than this, a row of scores is small enough to keep, and needs no merging.
constexpr int64_t kFewestKeysToStream = 256;
constexpr int64_t kFewestKeysToOffer = 16;
/// The exponential of anything lower is denormal, and would make every product with it slow.
constexpr double kLowestExponent = -87;

/// Each block ends with a merge, and its scores should stay near the core. Every height of a
/// register tile divides these.
int64_t keys_per_block(int64_t queries_in_tile) { return queries_in_tile > 16 ? 192 : 288; }

/// The peak of a block in which every key is hidden. Being finite, it gives them the weight 0.
Scalar lowest_peak() { return Scalar::from_real(DType::F32, std::numeric_limits<float>::lowest()); }

/// For exponents up to 0. NaN stays NaN. The clamp takes the place of a wider one inside exp.
Expr weight_of(const Expr& exponent) {
  return choose(exponent < kLowestExponent, 0, exp(min(max(exponent, kLowestExponent), 0.0)));
}

/// A maximum that passes over NaN, which takes one instruction. The sums still become NaN.
Reducer peak_reducer() {
  return {"peak", {lowest_peak()}, [](const Reducer::Tuple& total, const Reducer::Tuple& next) {
            return Reducer::Tuple{choose(next[0] > total[0], next[0], total[0])};
          }};
}

/// Folds a peak and two sums that are relative to it.
Reducer merge_reducer(size_t result) {
  const auto combine = [](const Reducer::Tuple& total, const Reducer::Tuple& next) {
    const Expr is_higher = next[0] > total[0];
    const Expr peak = choose(is_higher, next[0], total[0]);
    const Expr weight = weight_of(choose(is_higher, total[0], next[0]) - peak);
    const auto merged = [&](size_t i) {
      return fma(choose(is_higher, total[i], next[i]), weight,
                 choose(is_higher, next[i], total[i]));
    };
    return Reducer::Tuple{peak, merged(1), merged(2)};
  };
  const Scalar zero = Scalar::from_real(DType::F32, 0);
  return {"merge", {lowest_peak(), zero, zero}, combine, result};
}

class StreamBuilder {
 public:
  /// `tiled` is set for a GPU.
  StreamBuilder(StageEditor& editor, const Stage& stage, const AttentionForm& form,
                const std::optional<TiledAttention>& tiled, const Target& target)
      : editor_(editor),
        stage_(stage),
        given_(form),
        form_(tiled ? tiled->form : form),
        is_tiled_(tiled.has_value()),
        queries_in_tile_(tiled ? kMostQueriesInGpuTile
                               : target.lanes(DType::F32) * target.core.vector_registers / 8),
        length_(tiled ? tiled->keys_per_block
                      : std::clamp<int64_t>(form.key.extent().bounds().high, 1,
                                            keys_per_block(queries_in_tile_))),
        block_("block", ceil_div(form.key.extent(), length_)),
        inside_("key", length_),
        key_((Index(block_) * length_) + inside_) {}

  Stage build(BlockFlags& flags) {
    const std::vector<Index> range = visible_range(given_, queries_in_tile_);
    const Expr is_needed =
        substitute(range.empty() ? non_negative(flags.needs_block(given_, block_, length_))
                                 : is_block_in(range),
                   {{given_.query, form_.query}});
    Index end = given_.key.extent();
    for (const Index& limit : range) {
      if (const Index bound = limit + given_.key + 1; !uses(bound, given_.key))
        end = min(end, bound);
    }
    const auto over_block = [&](const std::string& name, const std::vector<Var>& axes,
                                const Reducer& reducer, const Expr& term) {
      return add_reduction(name, axes, inside_, reducer, is_tiled_ ? Expr(true) : key_ < end,
                           {substitute(term, {{form_.key, key_}})});
    };

    const Var& query = form_.query;
    const Expr scores = add_scores();
    const Expr peaks = over_block("peaks", {query, block_}, peak_reducer(), scores);
    const Expr own_peak = substitute(peaks, {{block_, floor_div(form_.key, length_)}});
    const Expr powers = add_operand("powers", {query, form_.key},
                                    cast(form_.value_element.type(), weight_of(scores - own_peak)));
    const Expr sums = over_block("sums", {query, block_}, sum_reducer(DType::F32), powers);
    const Expr values = add_operand("values", {form_.key, form_.feature}, form_.value_element);
    const Expr mixed = over_block("mixed", {query, block_, form_.feature}, sum_reducer(DType::F32),
                                  powers * values);
    const auto merge = [&](const std::string& name, size_t member) {
      return add_reduction(name, {query, form_.feature}, block_, merge_reducer(member), is_needed,
                           {peaks, sums, mixed});
    };
    const Expr weighted = merge("weighted", 2);
    return normalized(weighted, merge("total", 1));
  }

 private:
  [[nodiscard]] std::vector<Var> after_outer(const std::vector<Var>& axes) const {
    std::vector<Var> all = form_.outer;
    append(all, axes);
    return all;
  }

  Expr add_map(const std::string& name, const std::vector<Var>& axes, const Expr& value) {
    return editor_.add_map(stage_.name() + "_" + name, after_outer(axes), value,
                           Role::AttentionPart);
  }

  /// It is stored in its own type, and summed in f32.
  Expr add_operand(const std::string& name, const std::vector<Var>& axes, const Expr& value) {
    return cast(DType::F32, add_map(name, axes, value));
  }

  Expr add_reduction(const std::string& name, const std::vector<Var>& axes, const Var& reduced,
                     const Reducer& reducer, const Expr& counts, std::vector<Expr> values) {
    for (size_t i = 0; i < values.size(); ++i)
      values[i] = operate(Op::Select, {counts, values[i], reducer.identities[i]});
    const std::vector<Var> all = after_outer(axes);
    const Buffer tensor(stage_.name() + "_" + name, DType::F32, extents_of(all));
    editor_.add({.tensor = tensor,
                 .definition = Reduce{all, {reduced}, reducer, std::move(values)},
                 .role = Role::AttentionPart});
    return load(tensor, as_indices(all));
  }

  [[nodiscard]] Expr is_block_in(const std::vector<Index>& range) const {
    Expr is_inside = true;
    for (const Index& limit : range) {
      if (const auto best = highest(substitute(limit, {{given_.key, key_}}), {inside_}))
        is_inside = is_inside && non_negative(*best);
    }
    return is_inside;
  }

  /// A mask that is stored for each query and key gets a copy, which a schedule may transpose.
  Expr add_scores() {
    const std::vector<Var> pairs{form_.query, form_.key};
    const Expr queries = add_operand("queries", {form_.query, form_.depth}, form_.query_element);
    const Expr keys = add_operand("keys", {form_.key, form_.depth}, form_.key_element);
    const Expr products = add_reduction("products", pairs, form_.depth, sum_reducer(DType::F32),
                                        true, {queries * keys});
    const Expr score = replace_loads(form_.score, [&](const Load& read) -> std::optional<Expr> {
      if (read == *form_.product.as<Load>()) return products;
      if (is_tiled_ || !uses(read, form_.query) || !uses(read, form_.key) ||
          !is_safe_read(read, true))
        return std::nullopt;
      const Expr element = load(read.buffer, read.indices);
      const DType wide = byte_size(element.type()) < 4 ? DType::F32 : element.type();
      return cast(element.type(), add_map("mask", pairs, cast(wide, element)));
    });
    return add_map("scores", pairs, score);
  }

  Stage normalized(const Expr& weighted, const Expr& totals) {
    // Each of a GPU's threads has the total beside its own features.
    const Expr total =
        is_tiled_ ? totals
                  : select(form_.feature.extent() > 0, substitute(totals, {{form_.feature, 0}}), 0);
    Expr inverse = 1 / total;
    if (form_.undefined == Undefined::IsZeroIfAllHidden)
      inverse = choose(equal(total, 0), 1, inverse);
    if (form_.undefined == Undefined::IsZero) inverse = choose(total > 0, inverse, 0);
    // A sum of no weights is 0, unless the definition divides it afterwards.
    if (!form_.reader) inverse = select(given_.key.extent() > 0, inverse, 0);
    inverse = add_map(
        "inverse", is_tiled_ ? std::vector{form_.query, form_.feature} : std::vector{form_.query},
        inverse);
    const Expr value = form_.undefined == Undefined::IsZero
                           ? choose(inverse > 0, weighted * inverse, 0)
                           : weighted * inverse;
    return {.tensor = stage_.tensor,
            .definition = Map{stage_.axes(), substitute(value, {{form_.query, given_.query},
                                                                {form_.feature, given_.feature}})},
            .layout = stage_.layout,
            .role = Role::Attention};
  }

  StageEditor& editor_;
  const Stage& stage_;
  const AttentionForm& given_;
  const AttentionForm& form_;
  bool is_tiled_;
  int64_t queries_in_tile_;
  int64_t length_;
  Var block_;
  Var inside_;
  /// The key that is at `inside_` in `block_`.
  Index key_;
};

bool should_stream(const Stage& stage, const AttentionForm& form, const PassOptions& options) {
  const int64_t most_keys = form.key.extent().bounds().high;
  if (most_keys < kFewestKeysToOffer || stage.tensor.rank() + 3 > kMaxRank ||
      !options.constraints.allow_new(stage.name() + "_scores"))
    return false;
  std::vector<std::string> choices = {"streamed", "whole"};
  if (most_keys < kFewestKeysToStream && !options.target.is_gpu())
    std::swap(choices[0], choices[1]);
  // Whole scores of an open length could outgrow any memory, so only older plans keep them.
  if (most_keys == Interval::kInfinity) choices.pop_back();
  if (!options.constraints.stages.empty()) return true;
  return options.choose({"attention", choices, "whole", {&stage}, true}) == "streamed";
}

/// The one reader of `stage`, if all that it does is to round it to 16 bits.
const Stage* rounding_of(const StageEditor& editor, const Stage& stage) {
  if (!editor.has_one_use(stage.tensor)) return nullptr;
  const Stage& reader = editor.stage(editor.readers(stage.tensor)->front());
  const bool is_rounding =
      reader.as<Map>() != nullptr && is_half(reader.tensor.type()) &&
      reader.tensor.shape() == stage.tensor.shape() && !editor.is_named(reader.tensor) &&
      reader.values().front() ==
          cast(reader.tensor.type(), load(stage.tensor, as_indices(reader.axes())));
  return is_rounding ? &reader : nullptr;
}

}  // namespace

void stream_attention(Graph& graph, const PassOptions& options) {
  std::unordered_set<Buffer> in_scans;
  for (const Recurrence& recurrence : find_recurrences(graph.program)) {
    for (const size_t position : recurrence) in_scans.insert(graph.program.stages[position].tensor);
  }
  StageEditor editor(graph, options);
  BlockFlags flags(editor);
  std::unordered_map<Buffer, Stage> readers;
  editor.replace([&](const Stage& stage) -> std::optional<Stage> {
    if (readers.contains(stage.tensor)) return readers.at(stage.tensor);
    std::optional<AttentionForm> form =
        in_scans.contains(stage.tensor) ? std::nullopt : find_attention(editor, stage);
    if (!form) return std::nullopt;
    form->score = with_mask_inlined(editor, *form);
    const bool is_gpu = options.target.is_gpu();
    const Stage* rounding = is_gpu ? rounding_of(editor, stage) : nullptr;
    const auto is_narrow = [](const Expr& operand) { return is_half(operand.type()); };
    const std::optional<TiledAttention> tiled =
        is_gpu ? in_whole_tiles(
                     *form, rounding != nullptr ||
                                std::ranges::all_of(analyze_contraction(stage).operands, is_narrow))
               : std::nullopt;
    if ((is_gpu && !tiled) || !should_stream(stage, *form, options)) return std::nullopt;
    for (const Buffer& tensor : form->absorbed) editor.absorb(tensor);
    if (form->reader) readers.emplace(form->reader->tensor, *form->reader);
    Stage result = StreamBuilder(editor, stage, *form, tiled, options.target).build(flags);
    if (rounding != nullptr) {  // It would be a launch of its own.
      readers.emplace(rounding->tensor, rounding->with_inlined(result)).first->second.role =
          Role::Attention;
      result.role = Role::None;
    }
    return result;
  });
}

std::vector<StageGroup> attention_kernels(const Program& program) {
  const Dataflow flow(program);
  std::vector<StageGroup> kernels;
  for (size_t result = 0; result < program.stages.size(); ++result) {
    if (program.stages[result].role != Role::Attention) continue;
    StageGroup group{result};
    for (size_t i = 0; i < group.size(); ++i) {
      for (const Buffer& operand : program.stages[group[i]].operands()) {
        const size_t position = flow.positions.at(operand);
        if (program.stages[position].role == Role::AttentionPart) add_once(group, position);
      }
    }
    std::ranges::sort(group);
    kernels.push_back(std::move(group));
  }
  return kernels;
}

}  // namespace tilewright
