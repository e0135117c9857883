// Giving literals their types. The expression constructors round and wrap as a cast does; a number
// that a person wrote and that does not fit is a mistake, so these refuse it.
#pragma once

#include <optional>
#include <span>

#include "te/tensor.h"

namespace tilewright::te {

/// Whether `value` is a literal that has no type yet.
bool is_bare(const Expr& value);

/// A bare literal as a `type`, by default f32 or i64. Any other value is returned as it is.
Expr give_type(const Expr& value, std::optional<DType> type = {});

/// The type that bare literals take beside `values`: that of the first value that has one, else f32
/// if any has a fraction. None is left for integers alone.
std::optional<DType> common_type(std::span<const Expr> values);

/// A list of numbers or sizes as a tensor. Bare literals alone take the `wanted` type.
Tensor tensor_of(const std::vector<int64_t>& dims, const std::vector<Expr>& written,
                 std::optional<DType> wanted);

}  // namespace tilewright::te
