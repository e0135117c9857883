// The language's functions and operators, called by name on values that no file spelled out. They
// mean what they mean in a kernel file. This is how Python gets them.
#pragma once

#include <map>
#include <string>
#include <variant>
#include <vector>

#include "te/tensor.h"

namespace tilewright::te {

using Value = std::variant<Expr, Tensor>;
/// The first alternative leaves an optional operand out.
using Argument = std::variant<std::monostate, Expr, Tensor, std::vector<Expr>, std::string>;

/// `name` is a sign such as "+", a function such as "exp", or a type to convert to. If an operand
/// is a tensor, it applies element by element.
Value call_function(const std::string& name, const std::vector<Value>& operands);

/// The first `result_count` results of a library operator such as "conv2d". `named` holds
/// attributes, and inputs that are given by name.
std::vector<Tensor> call_operator(const std::string& name, std::vector<Argument> operands,
                                  const std::map<std::string, Argument>& named,
                                  size_t result_count);

}  // namespace tilewright::te
