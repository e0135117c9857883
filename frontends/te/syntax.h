// A kernel file as it is written. Nothing here knows what a name means.
#pragma once

#include <cstdint>
#include <functional>
#include <optional>
#include <string>
#include <variant>
#include <vector>

#include "frontends/te/source.h"
#include "ir/expr.h"

namespace tilewright::te::syntax {

struct Expression;
struct Labelled;
struct Axis;

struct Name {
  std::string text;
  Offset at = 0;
};

struct Number {
  Expr value;  // A bare literal.
};

struct String {
  std::string text;
};

/// [a, b]
struct List {
  std::vector<Expression> items;
};

/// x[i, j]
struct Read {
  Name tensor;
  std::vector<Expression> indices;
};

/// f(a, b, axis=1), and also a + b, whose function is "+".
struct Call {
  std::string function;
  std::vector<Expression> operands;
  std::vector<Labelled> attributes;
};

/// sum[k: 13](body)
struct Reduction {
  std::string reducer;
  std::vector<Axis> axes;
  std::vector<Expression> body;  // One. A vector can hold a type that is not complete yet.
};

struct Expression {
  using Kind = std::variant<Name, Number, String, List, Read, Call, Reduction>;

  Kind kind;
  /// Where a message points: at the sign of an operator, else at the start.
  Offset at = 0;
  /// The longest way down to a leaf.
  int height = 0;

  template <typename Wanted>
  [[nodiscard]] const Wanted* as() const {
    return std::get_if<Wanted>(&kind);
  }
};

/// An attribute with its value.
struct Labelled {
  Name name;
  Expression value;
};

struct Axis {
  Name name;
  /// A range is a call of "..". With none, the reads along the axis give the extent.
  std::optional<Expression> extent;
};

/// input x: f32[N, 3]
struct Input {
  Name name;
  DType type;
  std::vector<Expression> shape;
};

/// const w = load("w.npy")
struct Const {
  Name name;
  Expression value;
};

/// fn square(x) = x * x
struct Function {
  Name name;
  std::vector<Name> parameters;
  Expression body;
};

/// update[i] counts[x[i]] += 1 if valid[i]
struct Update {
  std::vector<Axis> axes;
  /// A read.
  Expression target;
  std::optional<Op> combine;
  Expression value;
  std::optional<Expression> condition;
};

/// let y[i: N] = value, or output a, b = value
struct Let {
  std::vector<Name> names;
  /// There are no axes if the value is a whole tensor.
  std::optional<std::vector<Axis>> axes;
  Expression value;
  bool is_output = false;
  std::vector<Update> updates = {};
};

/// recur { lets }, or one let that reads itself. Each has axes.
struct Recurrence {
  std::vector<Let> lets;
};

using Statement = std::variant<Input, Const, Function, Let, Recurrence>;

/// schedule y { steps }
struct Schedule {
  Name result;
  UserSchedule written;
};

struct File {
  std::vector<Statement> statements;
  std::vector<Schedule> schedules;
};

/// Calls `visit` on `expression` and on all that it holds, outermost first.
void for_each_part(const Expression& expression,
                   const std::function<void(const Expression&)>& visit);

}  // namespace tilewright::te::syntax
