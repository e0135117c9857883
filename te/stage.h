// A stage is one tensor with its definition. A program is stages in an order that can run.
#pragma once

#include <functional>
#include <optional>
#include <string>
#include <variant>
#include <vector>

#include "ir/expr.h"
#include "ir/rewrite.h"
#include "te/array.h"
#include "te/layout.h"
#include "te/reducer.h"

namespace tilewright {

/// Given by the caller at run time.
struct Input {};

/// Known at compile time. The data is in logical order, whatever the stage's layout.
struct Constant {
  Array data;
  /// The narrow type that the elements were converted or packed from, and so still fit.
  std::optional<DType> exact_in = {};
  /// Set if other code shares the packed data. Default and tuned schedules then use this layout.
  std::optional<Layout> packing = {};
};

/// tensor[axes] = value
struct Map {
  std::vector<Var> axes;
  Expr value;
};

/// tensor[axes] = the fold of `values` over every point of `reduced`
///
/// A range that depends on an axis or on data is a guard around the values; see te/ranges.h.
struct Reduce {
  std::vector<Var> axes;
  std::vector<Var> reduced;
  Reducer reducer;
  std::vector<Expr> values;
};

/// tensor[axes] = initial. Then, at each point of `reduced` where `condition` holds,
/// tensor[targets] = combine(tensor[targets], value).
///
/// An axis is free if its target is the axis itself. Updates that differ along a free axis cannot
/// collide, so only those axes ever run in parallel, and the result is deterministic. All but
/// `initial` use only free and reduced axes. The targets lie in range where `condition` holds.
struct Scatter {
  std::vector<Var> axes;
  std::vector<Var> reduced;
  Expr initial;
  Expr condition;
  Expr value;
  std::vector<Index> targets;
  /// Add, Mul, Min or Max. With none, the value replaces the element.
  std::optional<Op> combine;

  [[nodiscard]] bool is_free(size_t axis) const { return targets[axis] == axes[axis]; }
  [[nodiscard]] Expr updated(const Expr& element) const {
    return combine ? operate(*combine, {element, value}) : value;
  }
};

enum class Order : uint8_t { Ascending, Descending };

/// What one state of a later scan held `distance` steps earlier, and `initial` where there is no
/// such step. See te/recurrence.h.
struct Carry {
  std::vector<Var> axes;
  Expr initial;
  /// The scan's `id`, and the position of the state among its values.
  int64_t scan = 0;
  size_t state = 0;
  int64_t distance = 1;
};

/// The states become `values`, for one position along the axis `step` after another, and the tensor
/// holds the state at position `result`. The values depend on carries. Along a free axis no element
/// depends on another, so only those axes run outside the steps.
struct Scan {
  std::vector<Var> axes;
  size_t step;
  std::vector<Expr> values;
  Order sense = Order::Ascending;
  std::vector<size_t> free_axes = {};
  /// Tells the carries and results of this scan from those of any other.
  int64_t id = 0;
  size_t result = 0;
};

/// Along `axis`, the tensor lists the values of `candidate` in the order of their keys, as i64, for
/// as many as it has room. `key` uses the candidate in place of that axis. Ties keep their order.
struct Sort {
  std::vector<Var> axes;
  size_t axis;
  Var candidate;
  Expr key;
  Order order = Order::Ascending;

  /// Strictly. NaN counts as the largest value.
  [[nodiscard]] Expr precedes(const Expr& a, const Expr& b) const;
};

using Definition = std::variant<Input, Constant, Map, Reduce, Scatter, Carry, Scan, Sort>;

/// What a graph pass made a stage for, where fusion or the schedule space must know.
enum class Role : uint8_t {
  None,
  /// The parts of Winograd's method; see graph/apply_winograd.h.
  InputTransform,
  TransformedProduct,
  OutputTransform,
  /// A copy of a scan's last step; see graph/keep_last_steps.h.
  LastStep,
  /// A map that prepares a contraction's operand, and belongs in that contraction's kernel.
  Operand,
  /// A map that holds the bytes of its operand as words; see graph/narrow/pack_words.h.
  WordView,
  /// The integer sums over blocks with scales of their own, which a second sum then adds up.
  BlockSums,
  /// The stages of streaming attention before its result, and that; see graph/attention/.
  AttentionPart,
  Attention
};

struct Stage {
  Buffer tensor;
  Definition definition;
  Layout layout = {};
  /// The size that this stage's one element is. Computed stages that use it come later.
  std::optional<Var> defines_size = {};
  Role role = Role::None;
  /// Set for a map that selects among a few cases by this short axis. Unrolling the axis removes
  /// the selects, and lets the cases share their loads and partial sums.
  std::optional<size_t> unrolled_axis = {};

  template <typename Kind>
  [[nodiscard]] const Kind* as() const {
    return std::get_if<Kind>(&definition);
  }

  [[nodiscard]] const std::string& name() const { return tensor.name(); }
  [[nodiscard]] bool is_computed() const;
  /// Whether any part can be computed without the rest, as of a map or a reduction.
  [[nodiscard]] bool is_piecewise() const;
  /// "a map", "a scatter" and so on, for messages.
  [[nodiscard]] std::string_view describe_kind() const;

  // All of these are empty for an input or a constant.
  [[nodiscard]] std::vector<Var> axes() const;
  [[nodiscard]] std::vector<Var> reduced_axes() const;
  /// For a scatter: its initial value, condition, value and targets.
  [[nodiscard]] std::vector<Expr> values() const;
  /// The distinct loads, and the distinct tensors that they read, in order of evaluation.
  [[nodiscard]] std::vector<Load> reads() const;
  [[nodiscard]] std::vector<Buffer> operands() const;

  /// The symbolic sizes in its shape, extents and values, in order of first use.
  [[nodiscard]] std::vector<Var> sizes() const;

  /// The same stage with other variables for its axes and reduced axes. Its values are untouched.
  [[nodiscard]] Stage with_axes(const std::function<Var(const Var&)>& change) const;
  /// The same stage with its values sent through `rewriter`.
  [[nodiscard]] Stage rewritten(Rewriter& rewriter) const;
  /// The same stage with each load replaced for which `rule` returns something.
  [[nodiscard]] Stage with_loads(const std::function<std::optional<Expr>(const Load&)>& rule) const;
  /// The same stage with its reads of the map `producer` replaced by the producer's value.
  [[nodiscard]] Stage with_inlined(const Stage& producer) const;
};

/// The sizes in `shape` that data decides.
std::vector<Var> data_dependent_sizes(const Shape& shape);

/// Whether `read` takes the element at the reader's own position from a tensor of its own shape.
bool is_pointwise(const Load& read, const Stage& reader);

/// Arithmetic operations for one element, or for one step of a reduction. Moving data is free,
/// a fused multiply-add counts two, and a math function one.
int64_t operation_count(const Stage& stage);
int math_function_count(const Stage& stage);

/// The extents of the loops that evaluate a computed stage's value.
Shape loop_extents(const Stage& stage);
/// How often they do, at the estimated sizes.
double iteration_count(const Stage& stage);

/// What the sizes of a call must satisfy, even if it reads no element.
struct SizeCheck {
  /// It compares indices that hold only sizes.
  Expr condition;
  std::string message;
};

struct Program {
  /// A stage reads only earlier ones.
  std::vector<Stage> stages;
  std::vector<Buffer> outputs;
  std::vector<SizeCheck> checks = {};

  /// The position of a tensor's stage. Takes linear time.
  [[nodiscard]] size_t position(const Buffer& tensor) const;
  [[nodiscard]] const Stage& stage(const Buffer& tensor) const { return stages[position(tensor)]; }
  [[nodiscard]] bool is_output(const Buffer& tensor) const { return contains(outputs, tensor); }

  /// For each stage, the positions of the stages that read it, in order.
  [[nodiscard]] std::vector<std::vector<size_t>> readers() const;
  /// The symbolic sizes that the program mentions, in order of first use.
  [[nodiscard]] std::vector<Var> sizes() const;
  /// Arithmetic operations in one run at the estimated sizes.
  [[nodiscard]] double operation_count() const;
};

/// Drops the constants and computed stages that no output or check needs. Inputs stay. Of several
/// stages that decide one size, as in programs that were collected apart and joined, the first
/// stays.
Program without_dead_stages(Program program);

/// One line per stage, in the syntax of the kernel language.
std::string to_string(const Program& program);

}  // namespace tilewright
