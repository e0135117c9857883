// The statements that need more than one expression: recurrences, and tensors with updates.
#pragma once

#include "frontends/te/scope.h"

namespace tilewright::te {

/// One tensor for each statement of `block`. Their names are then in scope, for stand-ins that the
/// caller replaces.
std::vector<Tensor> define_recurrence(Scope& scope, const syntax::Recurrence& block);

/// The tensor `name`, which is `initial` after the `updates`. The name is in scope, for its shape.
Tensor apply_updates(Scope& scope, const std::string& name, Tensor initial,
                     const std::vector<syntax::Update>& updates);

}  // namespace tilewright::te
