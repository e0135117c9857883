// The grammar of expressions. From the loosest to the tightest:
//
//   ||    &&    == != < <= > >=    + -    * / // %    unary - !
//   number  "string"  name  (e)  [e, ...]  x[e, ...]  f(e, ..., name=e)  sum[k: e, ...](e)
#pragma once

#include <vector>

#include "frontends/te/token_reader.h"

namespace tilewright::te {

syntax::Expression parse_expression(TokenReader& tokens);

/// "i: N, j: 3]", after the opening bracket.
std::vector<syntax::Axis> parse_axes(TokenReader& tokens);

}  // namespace tilewright::te
