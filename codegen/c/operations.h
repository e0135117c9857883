// One scalar operation as C, with the meaning that ir/scalar.h gives it.
//
// Where C's operator means the same for all operands, it is used. Elsewhere the text calls one of
// the functions in helpers.h.
//
//   f32 a + b   =>   a + b
//   i32 a + b   =>   tw_add_i32(a, b)
//   f16 a + b   =>   tw_f16_from_f32(tw_f32_from_f16(a) + tw_f32_from_f16(b))
#pragma once

#include <vector>

#include "codegen/c/spelling.h"

namespace tilewright::c {

/// Any operation but a choice or a cast, on operands of the type `type`.
Fragment spell_operation(Op op, DType type, const std::vector<Fragment>& operands);

Fragment spell_choice(const Fragment& condition, const Fragment& if_true, const Fragment& if_false);
Fragment spell_cast(DType to, DType from, const Fragment& value);
Fragment spell_bitcast(DType to, DType from, const Fragment& value);

/// `tw_VERB_TYPE(operands)`
Fragment call_helper(std::string_view verb, DType type, const std::vector<Fragment>& operands);

}  // namespace tilewright::c
