// The language's own operators and functions of scalars. On whole tensors they mean the same,
// element by element.
#pragma once

#include <functional>
#include <map>
#include <string>
#include <vector>

#include "frontends/te/syntax.h"
#include "ir/expr.h"

namespace tilewright::te {

struct Function {
  /// What a stage that computes it is named after: "add" for "+".
  std::string word;
  size_t least_operands = 1;
  size_t most_operands = 1;
  std::function<Expr(const std::vector<Expr>&)> body;

  /// Refuses attributes, and the wrong number of operands.
  void check_call(const syntax::Call& call) const;
  Expr operator()(const std::vector<Expr>& operands) const;
};

/// By sign or name. The names of the types are here, as conversions.
const std::map<std::string, Function>& all_functions();

/// For a call inside an index: widens the integers among the operands of arithmetic, if one is an
/// i64.
void widen_beside_i64(const std::string& function, std::vector<Expr>& operands);

using Reduction = Expr (*)(const std::vector<Var>& axes, const Expr& value);

/// An unknown name is refused.
Reduction find_reduction(const std::string& name);

}  // namespace tilewright::te
