// Looking inside an index that is checked at run time.
#pragma once

#include <optional>

#include "ir/expr.h"

namespace tilewright {

/// An index that fails the call unless `value` lies in [0, extent).
struct RangeCheck {
  Expr value;
  Index extent;
  const Require* check;

  /// `value` as a sum, so that the axes in `start[r] + k` stand beside what is loaded.
  [[nodiscard]] Index as_sum() const;
};

/// The value that `index` loads, if that is all of it.
std::optional<Expr> as_loaded_value(const Index& index);

/// Whether any part of `value` is a run-time check.
bool has_check(const Expr& value);

/// The check that `atom` is, if `checked_index` made it.
std::optional<RangeCheck> as_range_check(const Atom& atom);

/// What `index` comes to where its checks hold, as far as that lays axes bare.
Index without_checks(const Index& index);

}  // namespace tilewright
