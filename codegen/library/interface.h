// What a compiled library tells its users: the C header and the signature.
#pragma once

#include <string>

#include "codegen/library/compiled_model.h"

namespace tilewright {

/// NAME.h. `name` is a C identifier; the model's own names may be anything.
std::string header_text(const std::string& name, const CompiledModel& model);

/// The JSON that NAME_signature returns.
std::string signature_text(const CompiledModel& model);

}  // namespace tilewright
