// The expressions of one statement as C.
//
// A value that is shared, or long, gets a temporary. A select evaluates only the side that it
// picks, so a side's temporaries stay inside its branch.
//
//   let t = a[i] * 2; select(i < 5, t + t, 0)   =>   float v1;
//                                                    if (i_i <= 4) {
//                                                      const float v2 = t_a[i_i] * 2.0f;
//                                                      v1 = v2 + v2;
//                                                    } else {
//                                                      v1 = 0.0f;
//                                                    }
#pragma once

#include <string>
#include <unordered_map>
#include <vector>

#include "codegen/c/code.h"
#include "codegen/c/indices.h"
#include "codegen/c/names.h"
#include "ir/stmt.h"

namespace tilewright::c {

/// A run-time check that fails puts its number into this variable, counting from 1.
constexpr std::string_view kFailedCheck = "failed";

class ValueWriter {
 public:
  /// Writes to `code`, and adds the messages of new checks to `checks`.
  ValueWriter(Code& code, Names& names, std::vector<std::string>& checks);
  ValueWriter(const ValueWriter&) = delete;
  ValueWriter& operator=(const ValueWriter&) = delete;

  // A writer serves one of these calls: what it remembers holds only until memory changes.
  void write(const Store& store);
  Fragment write_condition(const Expr& condition);
  Fragment write_extent(const Index& extent);

 private:
  void count_uses(const Expr& expr);
  void count_uses(const Index& index);
  [[nodiscard]] bool is_shared(const Expr& expr) const;

  Fragment spell(const Expr& expr);
  Fragment spell_as_name(const Expr& expr);
  Fragment spell_node(const Expr& expr);
  Fragment spell_node(const Expr& expr, const Operation& operation);
  Fragment spell_check(const Require& check);
  Fragment spell_select(const Expr& select);
  Fragment declare(const Expr& expr, const Fragment& value);

  [[nodiscard]] bool fits_in_line(const Expr& expr, int& budget) const;
  void name_common_parts(const Expr& a, const Expr& b);
  void write_branches(const std::string& result, const Expr& select);

  Code* code_;
  Names& names_;
  std::vector<std::string>& checks_;
  IndexSpeller indices_;

  std::unordered_map<Expr, int> uses_;
  std::unordered_map<Expr, Fragment> named_;
  /// The multiply-adds that update a reduction's total.
  std::vector<Expr> accumulations_;
  /// Inside `?:`, where a temporary would be evaluated for both sides.
  bool is_in_line_ = false;
};

}  // namespace tilewright::c
