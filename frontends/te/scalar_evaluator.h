// Turns what is written for one element into an expression.
#pragma once

#include <functional>
#include <string>
#include <vector>

#include "frontends/te/functions.h"
#include "frontends/te/library.h"
#include "frontends/te/scope.h"

namespace tilewright::te {

/// Serves one statement.
class ScalarEvaluator {
 public:
  explicit ScalarEvaluator(Scope& scope) : scope_(scope), source_(scope.source()) {}

  Expr evaluate(const syntax::Expression& expression);
  /// A value made of numbers and symbolic sizes that is not certainly negative.
  Index size(const syntax::Expression& expression);
  Arguments::Attribute attribute(const syntax::Labelled& written);

  /// An integer. In it, any integer type may meet an i64 such as an axis.
  Index index(const syntax::Expression& expression);

  /// The expressions whose reads give an axis the extent that it does not state.
  using Uses = std::vector<const syntax::Expression*>;
  /// Puts the axes of a tensor in scope.
  std::vector<Var> open_axes(const std::vector<syntax::Axis>& axes, const Uses& uses);
  /// The same for reduced axes, which may have ranges. `firsts` gets the value at which each
  /// starts.
  std::vector<Var> open_ranges(const std::vector<syntax::Axis>& axes, const Uses& uses,
                               Shape& firsts);
  void close_axes(const std::vector<Var>& axes);
  /// name[axes] = value. A bare literal takes the `wanted` type.
  Tensor define(const std::string& name, const std::vector<syntax::Axis>& axes,
                const syntax::Expression& value, std::optional<DType> wanted = {});
  /// Evaluates what is only needed where `condition` holds.
  Expr evaluate_where(const Expr& condition, const syntax::Expression& expression);
  /// Calls `make`, which defines a tensor from values evaluated here. If it refuses a read as out
  /// of range, the message points at that read.
  Tensor blaming_reads(const std::function<Tensor()>& make) const;

 private:
  struct SeenRead {
    Load read;
    Expr condition;
    Offset at = 0;
  };

  Expr evaluate_name(const syntax::Name& name);
  Expr evaluate_read(const syntax::Read& read);
  Expr evaluate_call(const syntax::Call& call);
  Expr evaluate_operator(const syntax::Call& call);
  Expr evaluate_reduction(const syntax::Reduction& reduction);
  Expr evaluate_in_index(const syntax::Expression& expression);
  /// The first value of a reduced axis, and how many it takes. Both may depend on axes and on data.
  std::pair<Index, Index> range(const syntax::Expression& written);
  /// The name stands for `first` plus the axis that is returned.
  Var open_axis(const syntax::Axis& written, const Index& first, const Index& extent);

  Scope& scope_;
  const Source& source_;
  std::vector<Var> axes_;
  /// What holds wherever the expression at hand is evaluated.
  Expr condition_ = true;
  std::vector<SeenRead> reads_;
  bool is_in_index_ = false;
};

/// The file's own function of that name, or else the language's.
std::optional<Function> find_function(Scope& scope, const std::string& name);

}  // namespace tilewright::te
