// What a statement leaves unsaid, and its text gives away before it is evaluated.
#pragma once

#include <map>

#include "frontends/te/scope.h"

namespace tilewright::te {

/// The size of the tensors that `uses` read with `axis` alone as an index. If they may differ,
/// the call checks that they do not.
Index infer_extent(Scope& scope, const syntax::Name& axis,
                   const std::vector<const syntax::Expression*>& uses);

/// The type of each tensor of a recurrence, which its value needs in order to read it. The operands
/// of an operation have one type, so any that has a type tells that of all.
std::vector<DType> infer_types(const Scope& scope, const syntax::Recurrence& block);

/// The same for a value that reads only tensors with types. None if it is made of integer literals.
std::optional<DType> infer_type(const Scope& scope, const syntax::Expression& value);

}  // namespace tilewright::te
