#include "graph/narrow/tabulate.h"

#include <algorithm>

#include "graph/stage_editor.h"
#include "ir/support.h"
#include "te/interpreter.h"
#include "te/quantization.h"

namespace tilewright {
namespace {

/// Without an instruction for it, a lookup is worth about this many operations.
constexpr int64_t kLookupOperations = 16;

/// A byte as a function of the byte `argument`, which is a read in the axes of its stage.
struct ByteFunction {
  Expr argument;
  /// By the bits of the argument.
  Array table;
  /// What it takes to compute, with the maps on the way.
  int64_t operations;
};

int64_t operations_in(const Stage& stage) {
  int64_t count = operation_count(stage);
  for_each_expr(stage.values().front(), [&](const Expr& part) {
    const auto* operation = part.as<Operation>();
    if (operation != nullptr && is_math_function(operation->op)) count += kLookupOperations;
  });
  return count;
}

bool is_identity(const ByteFunction& function) {
  for (int bits = 0; bits < kByteValues; ++bits) {
    if (function.table.at(bits) != Scalar::from_bits(function.argument.type(), bits)) return false;
  }
  return true;
}

class Tabulator {
 public:
  Tabulator(StageEditor& editor, const Target& target) : editor_(editor), target_(target) {}

  std::optional<Stage> rewrite(const Stage& stage) {
    Stage result = stage.with_loads([&](const Load& read) -> std::optional<Expr> {
      if (!copies_.contains(read.buffer)) return std::nullopt;
      editor_.absorb(read.buffer);
      return editor_.inlined(read);
    });
    std::optional<ByteFunction> function = as_function(result);
    if (function) {
      const int64_t dearest = target_.has("avx512vbmi") ? kLookupOperations / 4 : kLookupOperations;
      if (is_identity(*function)) {
        result.definition = Map{stage.axes(), function->argument};
      } else if (function->operations > dearest) {
        const Buffer table = editor_.add_constant(stage.name() + "_table", {function->table});
        const Expr position = as_i64(bitcast(DType::U8, function->argument));
        result.definition =
            Map{stage.axes(),
                load(table, {Index(make_atom(atoms::Loaded{position.node(), kByteValues}))})};
      }
      functions_.emplace(stage.tensor, *std::move(function));
    }
    note_copy(result);
    return result.values() != stage.values() ? std::optional(result) : std::nullopt;
  }

 private:
  void note_copy(const Stage& stage) {
    const auto* read = stage.as<Map>() != nullptr ? stage.as<Map>()->value.as<Load>() : nullptr;
    if (read != nullptr && is_byte(stage.tensor.type()) && is_pointwise(*read, stage) &&
        !editor_.is_named(stage.tensor))
      copies_.insert(stage.tensor);
  }

  /// Only a rounding is looked at, since any other map of bytes computes on whole vectors of them.
  std::optional<ByteFunction> as_function(const Stage& stage) {
    const auto* map = stage.as<Map>();
    if (map == nullptr || !is_byte(stage.tensor.type()) || !as_rounding(map->value))
      return std::nullopt;
    const std::vector<Load> reads = stage.reads();
    const auto is_byte_read = [](const Load& read) { return is_byte(read.buffer.type()); };
    if (reads.empty() || !std::ranges::all_of(reads, is_byte_read)) return std::nullopt;

    const Var bits("bits", kByteValues);
    std::unordered_map<Buffer, Array> tables;
    std::vector<Expr> arguments;
    int64_t operations = operations_in(stage);
    const Expr value = replace_loads(map->value, [&](const Load& read) {
      const auto earlier = functions_.find(read.buffer);
      if (earlier == functions_.end() || !is_pointwise(read, stage) ||
          editor_.is_named(read.buffer) ||
          (reads.size() == 1 && !editor_.has_one_use(read.buffer))) {
        add_once(arguments, load(read.buffer, read.indices));
        return cast(read.buffer.type(), Index(bits));
      }
      const ByteFunction& inner = earlier->second;
      add_once(arguments, substitute(inner.argument,
                                     bind_vars(editor_.stage(read.buffer).axes(), read.indices)));
      operations += inner.operations;
      editor_.absorb(read.buffer);
      return load(tables.emplace(Buffer("inner", read.buffer.type(), {kByteValues}), inner.table)
                      .first->first,
                  {bits});
    });
    bool can_fail = false;
    for_each_expr(value, [&](const Expr& part) {
      can_fail |= part.as<Require>() != nullptr || part.operands_of(Op::Select) != nullptr;
    });
    if (arguments.size() != 1 || can_fail || vars_in(value) != std::vector{bits})
      return std::nullopt;
    const Stage table{Buffer("table", value.type(), {kByteValues}), Map{{bits}, value}};
    return ByteFunction{arguments.front(), interpret(table, tables),
                        std::min(operations, 2 * kLookupOperations)};
  }

  StageEditor& editor_;
  const Target& target_;
  std::unordered_map<Buffer, ByteFunction> functions_;
  std::unordered_set<Buffer> copies_;
};

}  // namespace

void tabulate(Graph& graph, const PassOptions& options) {
  StageEditor editor(graph, options);
  Tabulator tabulator(editor, options.target);
  editor.replace([&](const Stage& stage) { return tabulator.rewrite(stage); });
}

}  // namespace tilewright
