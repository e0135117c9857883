// Text for people: indices, expressions and loop nests, in the syntax of the kernel language.
#pragma once

#include <string>
#include <vector>

#include "ir/expr.h"
#include "ir/stmt.h"

namespace tilewright {

std::string to_string(const Scalar& value);
std::string to_string(const Index& index);
/// "[1, 3, height, 224]"
std::string to_string(const Shape& shape);
/// "f32[1, 3]"
std::string describe_type(DType type, const Shape& shape);
/// On one line. A large shared part is named once: "let t = a * b; t + t".
std::string to_string(const Expr& expr);
/// As an indented nest. An index lists its largest stride first, and `i'` is a loop inside another
/// `i`.
std::string to_string(const Stmt& stmt);
std::string to_string(const Function& function);

/// Like `to_string`, but a literal shows its type and a check leaves out its message, so that two
/// expressions print alike exactly when they compute alike.
std::string to_exact_string(const Expr& expr);

}  // namespace tilewright
