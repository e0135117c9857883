// Sizes as the straight-line program that the runtime evaluates at each call.
//
//   with the symbols [N], max(N * 3, 8) is      value 0   N
//                                               value 1   CONSTANT 3
//                                               value 2   MULTIPLY 0, 1
//                                               value 3   CONSTANT 8
//                                               value 4   MAX 2, 3
#pragma once

#include <array>
#include <map>
#include <unordered_map>
#include <vector>

#include "ir/expr.h"
#include "runtime/model.h"

namespace tilewright {

/// Constants are folded, and a repeated formula is stored once. The index algebra could do as much,
/// but would spell out every path through a memory plan.
class Formulas {
 public:
  struct Value {
    bool is_constant = true;
    /// The constant, or the position of the value.
    int64_t number = 0;
  };

  explicit Formulas(std::vector<Var> symbols) : symbols_(std::move(symbols)) {}

  /// Refuses a size that the symbols do not decide.
  Value of(const Index& size);
  Value combine(tw_operation operation, Value a, Value b);
  /// Makes a call fail if `size` is negative. `text` is the position of what to call it.
  void require_non_negative(Value size, int64_t text);
  /// Makes a call fail unless `condition`, which compares sizes, holds.
  void check(const Expr& condition, int64_t message);

  /// A value that is negative where `condition`, which compares sizes, is false, and only there.
  Value margin_of(const Expr& condition);

  /// Where the runtime stores a size that no input gives.
  int64_t storage_of(const Var& size);
  /// From now on, `size` is what is stored for it at this point, or the constant `value`.
  void renew(const Var& size);
  void fix(const Var& size, int64_t value) { known_[size] = {true, value}; }
  /// Keeps later formulas from using the rows from `row` on, which may not have been evaluated.
  void forget_from(size_t row);

  /// Where the runtime will find `value`.
  int64_t position(Value value);

  [[nodiscard]] const std::unordered_map<Var, int64_t>& stored_sizes() const { return storage_; }
  [[nodiscard]] const std::vector<tw_formula>& rows() const { return rows_; }

 private:
  Value of(const Atom& atom);
  int64_t append_row(tw_formula row);
  int64_t add_row(tw_operation operation, int64_t a, int64_t b);

  std::vector<Var> symbols_;
  std::unordered_map<Var, int64_t> storage_;
  std::unordered_map<Var, Value> known_;
  std::vector<tw_formula> rows_;
  std::map<std::array<int64_t, 3>, int64_t> positions_;
  /// The keys of `positions_`, the newest last.
  std::vector<std::array<int64_t, 3>> reusable_;
};

}  // namespace tilewright
