// Indices as C.
//
//   i * 8 + j - 1       =>   i_i * 8 + i_j - 1
//   5 - i >= 0          =>   i_i <= 5
//   a[i] * 3 + 1        =>   tw_add_i64(tw_mul_i64(v1, 3), 1)
//
// Sizes and loop variables cannot overflow an index. Data can, and then the index wraps.
#pragma once

#include <functional>
#include <vector>

#include "codegen/c/names.h"
#include "codegen/c/spelling.h"
#include "ir/expr.h"

namespace tilewright::c {

/// The values inside an index that may be worth a name: what is loaded, and each division, minimum
/// and maximum.
std::vector<Expr> parts_of(const Index& index);

/// The division, minimum or maximum that `index` is, if it is just that.
const atoms::Binary* as_binary(const Index& index);

class IndexSpeller {
 public:
  /// `spell_part` gets each of the `parts_of` an index, and must give it the type int64_t.
  IndexSpeller(Names& names, std::function<Fragment(const Expr&)> spell_part)
      : names_(names), spell_part_(std::move(spell_part)) {}

  /// Writes an element's position or a loop's extent.
  Fragment position(const Index& index);
  /// For a user's arithmetic, where even a product of sizes may wrap.
  Fragment value(const Index& index);
  Fragment is_non_negative(const Index& index);
  Fragment binary(const atoms::Binary& binary);

 private:
  Fragment plain(const Index& index);
  Fragment wrapping(const Index& index);
  Fragment term(const Term& term, bool wraps);

  Names& names_;
  std::function<Fragment(const Expr&)> spell_part_;
};

}  // namespace tilewright::c
