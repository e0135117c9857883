// Turns what is written for a whole tensor into stages: one node for each call or operator.
#pragma once

#include <optional>
#include <variant>
#include <vector>

#include "frontends/te/assembler.h"
#include "frontends/te/functions.h"
#include "frontends/te/scalar_evaluator.h"

namespace tilewright::te {

/// Serves one statement.
class TensorEvaluator {
 public:
  using Names = Assembler::Names;

  TensorEvaluator(Scope& scope, Assembler& assembler)
      : scope_(scope), source_(scope.source()), assembler_(assembler), scalars_(scope) {}

  /// names = value. There is one tensor for each name.
  std::vector<Tensor> define(const Names& names, const syntax::Expression& value);
  /// A value that is only part of its statement.
  Tensor tensor(const syntax::Expression& value) {
    return to_tensor(evaluate(value), std::nullopt);
  }

 private:
  /// A list as it was written, so that its literals can still take the type of another operand.
  struct Table {
    std::vector<int64_t> dims;
    std::vector<Expr> elements;
  };
  using Value = std::variant<Expr, Table, Tensor>;

  /// With `names`, the value is the statement's, and a stage that computes it gets the name.
  Value evaluate(const syntax::Expression& expression, const Names& names = {});
  Table evaluate_list(const syntax::Expression& expression);
  Value apply_function(const Function& function, const syntax::Call& call, const Names& names);
  std::vector<Tensor> apply_operator(const syntax::Call& call, const Names& names);

  /// The type that literals take beside `values`.
  static std::optional<DType> literal_type(const std::vector<Value>& values);
  Tensor to_tensor(const Value& value, std::optional<DType> type, const Names& names = {});

  Scope& scope_;
  const Source& source_;
  Assembler& assembler_;
  ScalarEvaluator scalars_;
};

}  // namespace tilewright::te
